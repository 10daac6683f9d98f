# NAME.c becomes the program NAME, which bench/run builds as part of bench_programs.
add_custom_target(bench_programs)
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source IN LISTS sources)
    get_filename_component(program ${source} NAME_WE)
    add_executable(${program} EXCLUDE_FROM_ALL ${source})
    target_link_libraries(${program} PRIVATE sandloop::sandloop)
    add_dependencies(bench_programs ${program})
endforeach()
