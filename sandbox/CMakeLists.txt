sl_layer(sandbox
    SOURCES copy.c exec.c files.c inventory.c lease.c limiter.c options.c owner_linux.c
            provider.c provision.c result.c retry.c sandbox.c settings.c strays.c supervise.c
            suspend.c transfer.c
    USES sl_feedback sl_formats sl_guest)
