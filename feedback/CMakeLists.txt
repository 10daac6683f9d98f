sl_layer(feedback
    SOURCES escape.c output.c profile.c sink.c style_human.c style_plain.c
    USES sl_formats sl_runtime)
