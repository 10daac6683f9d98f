pkg_check_modules(libarchive REQUIRED IMPORTED_TARGET libarchive)
pkg_check_modules(libseccomp REQUIRED IMPORTED_TARGET GLOBAL libseccomp>=2.5.2)

sl_layer(providers USES sl_net sl_sandbox PkgConfig::libarchive PkgConfig::libseccomp)
