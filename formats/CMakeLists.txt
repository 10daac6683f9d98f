pkg_check_modules(libarchive REQUIRED IMPORTED_TARGET GLOBAL libarchive)
pkg_check_modules(libyaml REQUIRED IMPORTED_TARGET GLOBAL yaml-0.1)
pkg_check_modules(yajl REQUIRED IMPORTED_TARGET GLOBAL yajl>=2)
# mbedTLS 2.28 has no pkg-config file.
find_library(MBEDCRYPTO_LIBRARY mbedcrypto REQUIRED)

sl_layer(formats
    USES sl_runtime PkgConfig::libarchive PkgConfig::libyaml PkgConfig::yajl ${MBEDCRYPTO_LIBRARY} m)
