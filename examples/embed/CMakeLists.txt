# This builds within sandloop's own build, or alone against an installed sandloop.
cmake_minimum_required(VERSION 3.20)
project(sandloop_embedding LANGUAGES C)

if(NOT TARGET sandloop::sandloop)
    find_package(sandloop REQUIRED)
endif()

add_executable(minimal minimal.c)
target_link_libraries(minimal PRIVATE sandloop::sandloop)

add_executable(poll_host poll_host.c)
target_link_libraries(poll_host PRIVATE sandloop::sandloop)

add_executable(grader grader/attempt.c grader/connection.c grader/main.c grader/options.c
    grader/pulse.c grader/request.c grader/routes.c grader/server.c)
target_link_libraries(grader PRIVATE sandloop::sandloop) # which brings libuv

find_package(PkgConfig REQUIRED)
pkg_check_modules(system_llhttp QUIET IMPORTED_TARGET libllhttp>=8.1)
if(system_llhttp_FOUND)
    target_link_libraries(grader PRIVATE PkgConfig::system_llhttp)
else()
    # Debian 12 has no libllhttp, but its node-llhttp package has the C sources.
    find_path(LLHTTP_SOURCE_DIR llhttp.c PATH_SUFFIXES share/llhttp REQUIRED)
    find_path(LLHTTP_INCLUDE_DIR llhttp.h PATH_SUFFIXES share/include/llhttp REQUIRED)
    set(llhttp_sources api.c http.c llhttp.c)
    list(TRANSFORM llhttp_sources PREPEND ${LLHTTP_SOURCE_DIR}/)
    set_source_files_properties(${llhttp_sources} PROPERTIES COMPILE_OPTIONS -w)
    target_sources(grader PRIVATE ${llhttp_sources})
    target_include_directories(grader SYSTEM PRIVATE ${LLHTTP_INCLUDE_DIR})
endif()
