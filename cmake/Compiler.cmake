# Flags for all of the project's C.
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

set(SL_WARNINGS -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wstrict-prototypes
    -Wmissing-prototypes -Wvla -Wundef -Wno-missing-field-initializers)
if(SL_WERROR)
    list(APPEND SL_WARNINGS -Werror)
endif()

add_compile_definitions(_GNU_SOURCE)
# A large frame must touch a coroutine's guard page rather than step over it.
add_compile_options("$<$<COMPILE_LANGUAGE:C>:${SL_WARNINGS};-fstack-clash-protection>")

if(SL_SANITIZE)
    add_compile_options(-fsanitize=${SL_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${SL_SANITIZE})
endif()
if(SL_FUZZ)
    add_compile_options($<$<COMPILE_LANGUAGE:C>:-fsanitize=fuzzer-no-link>)
endif()
