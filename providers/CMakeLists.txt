sl_layer(providers USES sl_net sl_sandbox PkgConfig::libarchive PkgConfig::libseccomp)
