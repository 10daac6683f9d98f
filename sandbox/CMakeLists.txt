sl_layer(sandbox USES sl_feedback sl_formats sl_guest)
