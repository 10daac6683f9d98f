/* A provider in C, whose sandboxes are made by bubblewrap. It sets no limits and no seccomp filter.
 *
 * Such a sandbox begins and ends with its command, so only `exec` has work to do. A provider of
 * machines would start one in `create`, and stop it in `destroy`. */
#include "bubblewrap.h"

static void add_words(sl_reply *reply, const char *const *words)
{
    for (; *words; words++)
        sl_reply_add(reply, SL_REPLY_ARG, *words);
}

#define ADD_WORDS(reply, ...) add_words(reply, (const char *const[]){__VA_ARGS__, NULL})

static sl_status create_sandbox(sl_reply *reply, void *context, const sl_driver_order *order,
                                sl_deadline deadline, sl_error *err)
{
    (void)reply, (void)context, (void)order, (void)deadline, (void)err;
    return SL_OK;
}

static sl_status exec_in_sandbox(sl_reply *reply, void *context, const sl_driver_order *order,
                                 const char *const *argv, sl_deadline deadline, sl_error *err)
{
    static const char *const system_folders[] = {
        "/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", NULL};
    const sl_sandbox_opts *opts = order->opts;

    (void)context, (void)deadline, (void)err;
    ADD_WORDS(reply, "bwrap", "--unshare-all", "--unshare-user", "--cap-drop", "ALL");
    ADD_WORDS(reply, "--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev", "--dir", "/tmp");
    for (const char *const *folder = system_folders; *folder; folder++)
        ADD_WORDS(reply, "--ro-bind-try", *folder, *folder);
    if (opts->network == SL_NETWORK_ALL)
        ADD_WORDS(reply, "--share-net", "--ro-bind-try", "/etc/resolv.conf", "/etc/resolv.conf");
    for (size_t i = 0; i < opts->mount_count; i++) {
        const sl_mount *mount = &opts->mounts[i];

        ADD_WORDS(reply, mount->flags & SL_MOUNT_WRITABLE ? "--bind" : "--ro-bind", mount->source,
                  mount->target);
    }
    add_words(reply, argv);
    sl_reply_add(reply, SL_REPLY_ENV, "PATH=/usr/bin:/bin");
    sl_reply_add(reply, SL_REPLY_ENV, "HOME=/home/sandbox");
    return SL_OK;
}

static sl_status destroy_sandbox(void *context, const char *id, sl_deadline deadline, sl_error *err)
{
    (void)context, (void)id, (void)deadline, (void)err;
    return SL_OK;
}

const sl_driver bubblewrap_driver = {
    SL_DRIVER_HEAD,
    .name = "bubblewrap",
    .summary = "Linux namespaces, through bwrap",
    .capabilities = SL_CAN_MOUNTS | SL_CAN_WORKDIR | SL_CAN_BLOCK_NETWORK,
    .create = create_sandbox,
    .exec = exec_in_sandbox,
    .destroy = destroy_sandbox,
};
