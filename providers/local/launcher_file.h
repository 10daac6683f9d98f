/* The launcher as an installed file. AppArmor grants user namespaces by path, and the copy that is
 * inside the library has none. */
#ifndef SL_PROVIDERS_LOCAL_LAUNCHER_FILE_H
#define SL_PROVIDERS_LOCAL_LAUNCHER_FILE_H

#include <sandloop/error.h>

/* A zeroed one stands for the copy inside the library. */
struct sl__launcher_file {
    const char *path;
    int fd;
    char program[32]; /* runs the file that was checked, even once an upgrade has replaced it */
};

/* Open `named` or, if that is NULL, an installed launcher if there is one. Only a file with the
 * bytes of this build's will do. Reads files, so it belongs on the pool. */
sl_status sl__launcher_file_open(struct sl__launcher_file *out, const char *named, sl_error *err);

void sl__launcher_file_close(struct sl__launcher_file *file);

#endif
