sl_layer(formats
    SOURCES json_writer.c units.c utf8.c
    USES sl_runtime m)
