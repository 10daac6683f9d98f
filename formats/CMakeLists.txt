sl_layer(formats
    USES sl_runtime PkgConfig::libarchive PkgConfig::libyaml PkgConfig::yajl mbed::crypto m)
