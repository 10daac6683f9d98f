pkg_check_modules(libarchive REQUIRED IMPORTED_TARGET libarchive)
pkg_check_modules(libseccomp REQUIRED IMPORTED_TARGET GLOBAL libseccomp>=2.5.2)

sl_layer(providers
    SOURCES builtin.c channel.c channel_ops.c launcher_linux.c output_queue.c tar_tree.c
            tree_tar.c docker/client_files.c docker/endpoint.c
            docker/engine.c docker/images.c docker/reference.c
            docker/closing_mark.c docker/container.c docker/create_body.c docker/demux.c docker/docker.c
            docker/engine_exec.c docker/engine_files.c docker/engine_mode.c docker/exec_call.c
            docker/guest_mode.c docker/hijack.c docker/options.c docker/scripts.c docker/upload.c
            docker/build.c docker/context.c docker/credential_helper.c docker/credentials.c
            docker/fetch.c docker/ignore.c docker/pull.c
            json_reply.c labels.c tether.c
            e2b/api.c e2b/box.c e2b/e2b.c e2b/envd.c e2b/envelope.c e2b/options.c e2b/packed_guest.c
            host/host.c
            local/local.c local/rootfs.c local/seccomp.c local/system.c
            recipe.c docker/recipe_image.c e2b/build.c e2b/build_layer.c
    USES sl_net sl_sandbox PkgConfig::libarchive PkgConfig::libseccomp)
