/* Unpacking an archive of the host's straight into a sandbox. Both calls wait.
 *
 * It is a tar, plain or compressed, or a zip, a 7z or a cpio, whatever its name. One that cannot be
 * read is SL_EFILE. */
#ifndef SL_SANDBOX_ARCHIVE_H
#define SL_SANDBOX_ARCHIVE_H

#include <sandloop/sandbox.h>

/* Put its contents in the folder `path`, with whatever is there. */
sl_status sl__archive_unpack(sl_sandbox *box, const char *host_path, const char *path,
                             sl_deadline deadline, sl_error *err);

/* Whether it starts as an archive does. */
sl_status sl__archive_check(const char *host_path, sl_error *err);

#endif
