sl_layer(cli EXCEPT main.c USES sl_net sl_providers sl_sweep)

add_executable(sandloop main.c)
target_link_libraries(sandloop PRIVATE sl_cli)
set_target_properties(sandloop PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
