# test_py_NAME.py becomes the test python.NAME.
function(add_python_test name python label)
    add_test(NAME python.${name} COMMAND ${python} -m pytest -q --durations=3
        ${CMAKE_CURRENT_SOURCE_DIR}/test_py_${name}.py)
    set(environment SANDLOOP=${PROJECT_BINARY_DIR}/sandloop ${ARGN})
    set_tests_properties(python.${name} PROPERTIES TIMEOUT 1200 LABELS ${label}
        ENVIRONMENT "${environment}")
endfunction()

cmake_path(REPLACE_FILENAME SL_PYTEST python OUTPUT_VARIABLE tools_python)

# The package's own tests use this build's extension, and so its sanitizers.
if(SL_PYTHON)
    set(environment PYTHONPATH=${PROJECT_BINARY_DIR}/python)
    if(SL_SANITIZE MATCHES address)
        execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libasan.so
            OUTPUT_VARIABLE asan OUTPUT_STRIP_TRAILING_WHITESPACE)
        # Python does not free all at exit, so a test of its own looks for the extension's leaks.
        list(APPEND environment LD_PRELOAD=${asan} ASAN_OPTIONS=detect_leaks=0)
    endif()
    foreach(name sandbox job process)
        add_python_test(${name} ${tools_python} e2e ${environment})
    endforeach()
endif()

# The rest use the wheel, which python.install builds and leaves installed in `venv`.
if(CMAKE_BUILD_TYPE STREQUAL Release AND NOT SL_SANITIZE)
    set(venv ${PROJECT_BINARY_DIR}/wheel-venv)
    add_python_test(install ${tools_python} release SANDLOOP_WHEEL_VENV=${venv})
    set_tests_properties(python.install PROPERTIES FIXTURES_SETUP wheel COST 2000)
    foreach(name docs inspect self_check slime surface)
        add_python_test(${name} ${venv}/bin/python release)
        set_tests_properties(python.${name} PROPERTIES FIXTURES_REQUIRED wheel COST 1000)
    endforeach()
endif()
