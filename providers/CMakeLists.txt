pkg_check_modules(libarchive REQUIRED IMPORTED_TARGET libarchive)
pkg_check_modules(libseccomp REQUIRED IMPORTED_TARGET GLOBAL libseccomp>=2.5.2)

sl_layer(providers
    SOURCES builtin.c channel.c channel_ops.c launcher_linux.c output_queue.c tar_tree.c
            json_reply.c e2b/api.c
            host/host.c
            local/local.c local/rootfs.c local/seccomp.c local/system.c
    USES sl_sandbox sl_net PkgConfig::libarchive PkgConfig::libseccomp)
