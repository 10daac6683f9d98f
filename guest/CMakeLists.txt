file(GLOB shared_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
list(REMOVE_ITEM shared_sources image.c)
file(GLOB program_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} program/*.c)
file(GLOB headers CONFIGURE_DEPENDS *.h program/*.h program/*.py)

# musl makes the program a tenth of the size, and so quicker to fork and to upload.
find_program(SL_GUEST_CC musl-gcc DOC "The compiler of the static guest")
if(NOT SL_GUEST_CC)
    sl_missing(musl-gcc musl-tools)
endif()
set(guest ${PROJECT_BINARY_DIR}/sandloop-guest)
add_custom_command(OUTPUT ${guest}
    COMMAND ${SL_GUEST_CC} -std=gnu11 -D_GNU_SOURCE -Os -static -s ${SL_WARNINGS}
            -fstack-protector-strong -ffunction-sections -fdata-sections -Wl,--gc-sections
            -fno-asynchronous-unwind-tables
            -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_BINARY_DIR}/layers/guest
            ${shared_sources} ${program_sources} -o ${guest}
    DEPENDS ${shared_sources} ${program_sources} ${headers}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMENT "Building the static guest")

sl_layer(guest EXCEPT ${program_sources})
set_source_files_properties(image.c PROPERTIES
    OBJECT_DEPENDS ${guest}
    COMPILE_DEFINITIONS SL_GUEST_FILE="${guest}")

# Never built: it puts the program's sources in compile_commands.json, for linters and editors.
add_library(guest_program_for_tools OBJECT EXCLUDE_FROM_ALL ${program_sources})
target_link_libraries(guest_program_for_tools PRIVATE sl_guest)
