# What `cmake --install` and CPack give. docs/install.md lists the components.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS sandloop COMPONENT command)
add_subdirectory(manual)

# providers/local/launcher_file.c and the profile name this path, so it does not follow libexecdir.
install(PROGRAMS ${PROJECT_BINARY_DIR}/sandloop-guest DESTINATION libexec/sandloop COMPONENT launcher)
install(FILES apparmor/sandloop DESTINATION share/sandloop/apparmor COMPONENT launcher)

install(FILES ../README.md TYPE DOC COMPONENT documentation)
install(DIRECTORY ../docs ../examples TYPE DOC COMPONENT documentation
    REGEX "/(__pycache__|build|runs)$" EXCLUDE)

# What libsandloop.a needs but for libuv, as flags, since a path would tie it to this machine. What
# those need in turn is left out: Debian's libarchive.pc names libraries that its package does not bring.
get_filename_component(mbedtls_folder ${MBEDTLS_LIBRARY} DIRECTORY)
set(private_flags -L${mbedtls_folder} -lmbedtls -lmbedx509 -lmbedcrypto ${libarchive_LDFLAGS}
    ${libyaml_LDFLAGS} ${yajl_LDFLAGS} ${libseccomp_LDFLAGS} ${llhttp_LDFLAGS} -lm -pthread)
foreach(folder IN LISTS CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
    list(REMOVE_ITEM private_flags -L${folder})
endforeach()

foreach(flag IN LISTS private_flags)
    target_link_libraries(sandloop_static INTERFACE $<INSTALL_INTERFACE:${flag}>)
endforeach()
foreach(library sandloop_shared sandloop_static)
    target_link_libraries(${library} INTERFACE $<INSTALL_INTERFACE:PkgConfig::sandloop_libuv>)
endforeach()
set_target_properties(sandloop_shared PROPERTIES EXPORT_NAME sandloop EXCLUDE_FROM_ALL OFF)
set_target_properties(sandloop_static PROPERTIES EXPORT_NAME static)

install(TARGETS sandloop_shared sandloop_static EXPORT sandloop
    LIBRARY COMPONENT library NAMELINK_COMPONENT development
    ARCHIVE COMPONENT development
    INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ../include/sandloop TYPE INCLUDE COMPONENT development)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/sandloop)
configure_file(sandloop-config.cmake.in sandloop-config.cmake @ONLY)
write_basic_package_version_file(sandloop-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT sandloop NAMESPACE sandloop:: FILE sandloop-targets.cmake
    DESTINATION ${package_folder} COMPONENT development)
install(FILES
    ${CMAKE_CURRENT_BINARY_DIR}/sandloop-config.cmake
    ${CMAKE_CURRENT_BINARY_DIR}/sandloop-config-version.cmake
    DESTINATION ${package_folder} COMPONENT development)

# sandloop.pc finds the prefix from its own place, so that the tree can be moved.
cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
    OUTPUT_VARIABLE pc_prefix)
cmake_path(APPEND pc_libdir "\${prefix}" ${CMAKE_INSTALL_LIBDIR})
cmake_path(APPEND pc_includedir "\${prefix}" ${CMAKE_INSTALL_INCLUDEDIR})
string(JOIN " " pc_private_flags ${private_flags})
configure_file(sandloop.pc.in sandloop.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/sandloop.pc
    DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT development)

if(stands_alone)
    include(debian/Package.cmake)
endif()
