sl_layer(sweep USES sl_agent sl_formats sl_providers)
