sl_layer(agent USES sl_formats sl_providers)
