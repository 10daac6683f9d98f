/* A plugin's folder, and the digest of its files. */
#ifndef SL_PROVIDERS_PLUGIN_FILES_H
#define SL_PROVIDERS_PLUGIN_FILES_H

#include "formats/digest.h"

/* The SHA-256 of what sha256sum prints for each file, as ./PATH and in the order of their bytes.
 * Unless `copy` is NULL, the files are also copied to that new folder, and .git and __pycache__ are
 * left out of both. Waits. What cannot be read or written is SL_EPLUGIN_INSTALL. */
sl_status sl__plugin_files(struct sl__sha256 *out, const char *folder, const char *copy,
                           sl_error *err);

#endif
