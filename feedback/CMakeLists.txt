sl_layer(feedback
    SOURCES output.c sink.c
    USES sl_runtime)
