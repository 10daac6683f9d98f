# The command as it ships, with some of its calls led through hooks.c by the linker.
add_executable(sandloop-torture hooks.c ${PROJECT_SOURCE_DIR}/cli/main.c)
target_link_libraries(sandloop-torture PRIVATE sl_cli)
set_target_properties(sandloop-torture PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

foreach(name main malloc calloc realloc strdup sl__fiber_take sl__fiber_suspend sl__token_make
        sl_task_start)
    target_link_options(sandloop-torture PRIVATE LINKER:--wrap=${name})
endforeach()
