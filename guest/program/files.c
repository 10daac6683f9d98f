/* File actions. Each runs like a command, in a process of its own with the user's rights, so that
 * no path can block the guest or reach what only the guest may. */
#include "guest/pack.h"
#include "guest/remove.h"
#include "guest/unpack.h"
#include "keeper.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static char buffer[SL__FRAME_PAYLOAD];

static int blame(const char *entry, int failure)
{
    if (failure)
        write_all(STDERR_FILENO, entry, strlen(entry));
    return failure;
}

static int put(const char *path)
{
    static struct sl__unpacker unpacker;
    int failure = 0;

    sl__unpacker_init(&unpacker, path, SL__LINKS_FOLLOW);
    while (!failure && !unpacker.ended) {
        ssize_t size = read(STDIN_FILENO, buffer, sizeof buffer);

        failure =
            size > 0 ? sl__unpacker_feed(&unpacker, (sl_bytes){buffer, (size_t)size}) : EPROTO;
    }
    return blame(unpacker.path, failure);
}

static int get(const char *path, enum sl__tree_depth depth)
{
    static struct sl__packer packer;
    int failure = 0;

    sl__packer_init(&packer, path, depth);
    while (!failure && !packer.ended) {
        size_t size;

        failure = sl__packer_fill(&size, &packer, buffer, sizeof buffer);
        if (!failure && !write_all(STDOUT_FILENO, buffer, size))
            failure = errno;
    }
    return blame(packer.path, failure);
}

int run_file_action(const struct command_spec *spec, const char *path)
{
    if (spec->file_action == SL__COMMAND_PUT)
        return put(path);
    if (spec->file_action == SL__COMMAND_GET)
        return get(path, (enum sl__tree_depth)spec->depth);
    return sl__remove_tree(path);
}
