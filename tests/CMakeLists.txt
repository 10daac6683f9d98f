option(SL_FAIL_SKIPS "Fail a unit test that skips a case" OFF)
set(SL_TEST_DATA "" CACHE PATH "The folder of published data sets, for the tests that score them")

pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
get_property(layers GLOBAL PROPERTY SL_LAYERS)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(test_support PUBLIC TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC ${layers} PkgConfig::cmocka)

# unit/LAYER/NAME_test.c becomes the program LAYER_NAME_test and the test LAYER.NAME.
# The target LAYER_tests builds all of a layer's.
file(GLOB unit_tests CONFIGURE_DEPENDS unit/*/*_test.c)
foreach(source IN LISTS unit_tests)
    string(REGEX MATCH "([^/]+)/([^/]+)_test.c$" _ ${source})
    set(program ${CMAKE_MATCH_1}_${CMAKE_MATCH_2}_test)
    set(test ${CMAKE_MATCH_1}.${CMAKE_MATCH_2})
    set(group ${CMAKE_MATCH_1}_tests)
    add_executable(${program} ${source})
    target_link_libraries(${program} PRIVATE test_support)
    if(NOT TARGET ${group})
        add_custom_target(${group})
    endif()
    add_dependencies(${group} ${program})
    add_test(NAME ${test} COMMAND ${program})
    set_tests_properties(${test} PROPERTIES TIMEOUT 300 LABELS unit)
    if(SL_FAIL_SKIPS)
        set_tests_properties(${test} PROPERTIES FAIL_REGULAR_EXPRESSION "\\[  SKIPPED \\]")
    endif()
endforeach()

# fuzz/NAME_fuzz.c becomes the program NAME_fuzz. Without libFuzzer it is only compiled.
file(GLOB fuzz_targets CONFIGURE_DEPENDS fuzz/*_fuzz.c)
foreach(source IN LISTS fuzz_targets)
    get_filename_component(program ${source} NAME_WE)
    if(SL_FUZZ)
        add_executable(${program} ${source})
        target_link_options(${program} PRIVATE -fsanitize=fuzzer)
    else()
        add_library(${program} OBJECT ${source})
    endif()
    target_compile_options(${program} PRIVATE -UNDEBUG -Wno-missing-prototypes)
    target_link_libraries(${program} PRIVATE test_support)
endforeach()

# e2e/test_NAME.py becomes the test e2e.NAME, which runs the command of this build.
find_program(SL_PYTEST NAMES pytest pytest-3 REQUIRED)
if(SL_SANITIZE OR NOT CMAKE_BUILD_TYPE STREQUAL Release)
    set(selection -m "not release and not published")
elseif(NOT SL_TEST_DATA)
    set(selection -m "not published")
endif()

file(GLOB e2e_tests CONFIGURE_DEPENDS e2e/test_*.py)
foreach(source IN LISTS e2e_tests)
    string(REGEX REPLACE ".*/test_([^/]+)\\.py$" "e2e.\\1" test ${source})
    add_test(NAME ${test} COMMAND ${SL_PYTEST} -q ${selection} ${source})
    if(test MATCHES docker) # `gc` in one would remove what another has left on purpose
        set_tests_properties(${test} PROPERTIES RESOURCE_LOCK engine)
    endif()
    if(test MATCHES "docker|published") # the longest start first
        set_tests_properties(${test} PROPERTIES COST 100)
    endif()
    # pytest exits with 5 when the markers leave nothing of a file for this build.
    set_tests_properties(${test} PROPERTIES TIMEOUT 1200 LABELS e2e SKIP_RETURN_CODE 5 ENVIRONMENT
        "SANDLOOP=${PROJECT_BINARY_DIR}/sandloop;SANDLOOP_TEST_DATA=${SL_TEST_DATA}")
endforeach()

add_test(NAME servers.fault_proxy COMMAND ${SL_PYTEST} -q ${CMAKE_CURRENT_SOURCE_DIR}/servers)
set_tests_properties(servers.fault_proxy PROPERTIES TIMEOUT 300 LABELS unit)

add_executable(hello_example ${PROJECT_SOURCE_DIR}/examples/library/hello.c)
target_link_libraries(hello_example PRIVATE sandloop::sandloop)
add_test(NAME example.library COMMAND hello_example)
set_tests_properties(example.library PROPERTIES PASS_REGULAR_EXPRESSION "^hello from /workspace\n$")

add_subdirectory(torture)
