cmake_minimum_required(VERSION 3.20)

file(STRINGS include/sandloop/base.h version_line REGEX "define SL_VERSION")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(sandloop VERSION ${version} LANGUAGES C ASM
    DESCRIPTION "Runs and scores untrusted code in sandboxes")
string(COMPARE EQUAL ${PROJECT_SOURCE_DIR} ${CMAKE_SOURCE_DIR} stands_alone)

option(SL_INSTALL "Build what is installed, and add the rules that install it" ${stands_alone})
option(SL_WERROR "Treat warnings as errors" OFF)
option(SL_PYTHON "Build the Python package's extension" OFF)
option(SL_TESTS "Build the tests (needs cmocka)" OFF)
option(SL_FUZZ "Link the fuzz targets with libFuzzer (needs clang and SL_TESTS)" OFF)
option(SL_UCONTEXT "Switch coroutines with ucontext instead of assembly" OFF)
set(SL_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(stands_alone)
    set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
    if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
        set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
    endif()
endif()

include(cmake/Dependencies.cmake)
include(cmake/MbedTLS.cmake)
include(cmake/Compiler.cmake)
include(cmake/Layers.cmake)

# Each folder may use only those before it.
foreach(folder runtime formats feedback net guest sandbox providers agent sweep cli)
    add_subdirectory(${folder})
endforeach()
include(cmake/Libraries.cmake)

if(SL_INSTALL)
    add_subdirectory(packaging)
endif()

if(stands_alone)
    add_subdirectory(bench)
endif()

if(SL_PYTHON)
    add_subdirectory(python)
endif()

if(SL_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
