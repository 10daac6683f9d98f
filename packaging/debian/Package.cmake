# One .deb with every component. Configure with the prefix /usr to get Debian's library folder.
set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The sandloop developers" CACHE STRING "The Maintainer of the .deb")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "run and score untrusted code in sandboxes")
set(CPACK_PACKAGE_DESCRIPTION "\
sandloop scores model-written code, each answer in a fresh sandbox, and tells
the code's failures from the infrastructure's. Sandboxes are Linux namespaces,
or come from a container engine, Kubernetes or a cloud.

This package has the command, and the C library with its headers.")
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/Layout.cmake)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6-dev, libuv1-dev (>= ${SL_LEAST_LIBUV}), pkgconf | pkg-config")
# The examples run Python, the clouds need certificates, and agents git. The rest is for libsandloop.a.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "python3, ca-certificates, git, gcc | c-compiler, \
libarchive-dev, libmbedtls-dev, libseccomp-dev, libyajl-dev, libyaml-dev")
if(llhttp_FOUND)
    string(APPEND CPACK_DEBIAN_PACKAGE_RECOMMENDS ", libllhttp-dev")
endif()

set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA postinst postrm triggers)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

include(CPack)
