sl_layer(feedback
    SOURCES sink.c
    USES sl_runtime)
