# NAME.c becomes the program NAME, which bench/run builds as part of bench_programs.
add_custom_target(bench_programs)
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source IN LISTS sources)
    get_filename_component(program ${source} NAME_WE)
    add_executable(${program} EXCLUDE_FROM_ALL ${source})
    target_link_libraries(${program} PRIVATE sl_sweep)
    add_dependencies(bench_programs ${program})
endforeach()

add_library(meter MODULE EXCLUDE_FROM_ALL preload/meter.c)
target_compile_definitions(meter PRIVATE _GNU_SOURCE)
target_link_libraries(meter PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(meter PROPERTIES C_VISIBILITY_PRESET default)
add_dependencies(bench_programs meter)

# Static, like sandloop's launcher, so that its forks cost no more.
add_executable(minimal_sandbox EXCLUDE_FROM_ALL minimal/sandbox.c)
target_compile_definitions(minimal_sandbox PRIVATE _GNU_SOURCE)
target_link_options(minimal_sandbox PRIVATE -static)
add_executable(minimal_filter EXCLUDE_FROM_ALL minimal/filter.c)
target_link_libraries(minimal_filter PRIVATE sl_providers)
add_dependencies(bench_programs minimal_sandbox minimal_filter)

if(NOT SL_TESTS) # which add it otherwise
    add_subdirectory(${PROJECT_SOURCE_DIR}/examples/embed ${PROJECT_BINARY_DIR}/examples/embed
        EXCLUDE_FROM_ALL)
endif()
add_dependencies(bench_programs grader)
