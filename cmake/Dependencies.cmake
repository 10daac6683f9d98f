# The system's libraries that pkg-config knows, as the targets PkgConfig::NAME.

# sl_missing(WHAT PACKAGE) stops the build, and says what to install.
function(sl_missing what package)
    message(FATAL_ERROR "${what} was not found. On Debian or Ubuntu, install ${package}.")
endfunction()

function(sl_require name module package)
    pkg_check_modules(${name} QUIET IMPORTED_TARGET GLOBAL ${module})
    if(NOT ${name}_FOUND)
        sl_missing(${module} ${package})
    endif()
endfunction()

find_package(Threads REQUIRED)
find_package(PkgConfig)
if(NOT PKG_CONFIG_FOUND)
    sl_missing(pkg-config pkg-config)
endif()

set(SL_LEAST_LIBUV 1.44.2)
sl_require(libuv libuv>=${SL_LEAST_LIBUV} libuv1-dev)
sl_require(libarchive libarchive libarchive-dev)
sl_require(libyaml yaml-0.1 libyaml-dev)
sl_require(yajl yajl>=2 libyajl-dev)
sl_require(libseccomp libseccomp>=2.5.2 libseccomp-dev)
