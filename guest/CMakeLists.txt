set(shared_sources frame.c pack.c remove.c tape.c tree.c unpack.c)
set(program_sources attach.c cgroup.c command.c files.c isolate.c keeper.c launcher.c main.c
    outbox.c processes.c relay.c root.c serve.c system.c trees.c user.c watchdog.c)
list(TRANSFORM program_sources PREPEND program/)
file(GLOB headers *.h program/*.h)

# musl makes the program a tenth of the size, and so quicker to fork.
find_program(SL_GUEST_CC musl-gcc REQUIRED DOC "The compiler of the static guest (musl-tools)")
set(guest ${PROJECT_BINARY_DIR}/sandloop-guest)
add_custom_command(OUTPUT ${guest}
    COMMAND ${SL_GUEST_CC} -std=gnu11 -D_GNU_SOURCE -O2 -static -s ${SL_WARNINGS}
            -fstack-protector-strong -ffunction-sections -Wl,--gc-sections
            -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_BINARY_DIR}/layers/guest
            ${shared_sources} ${program_sources} -o ${guest}
    DEPENDS ${shared_sources} ${program_sources} ${headers}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMENT "Building the static guest")

sl_layer(guest SOURCES image.c ${shared_sources})
set_source_files_properties(image.c PROPERTIES
    OBJECT_DEPENDS ${guest}
    COMPILE_DEFINITIONS SL_GUEST_FILE="${guest}")

# Never built: it puts the program's sources in compile_commands.json, for linters and editors.
add_library(guest_program_for_tools OBJECT EXCLUDE_FROM_ALL ${program_sources})
target_link_libraries(guest_program_for_tools PRIVATE sl_guest)
