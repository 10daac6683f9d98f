sl_layer(feedback USES sl_formats sl_runtime)
