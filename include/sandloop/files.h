/* Files in a sandbox. `opts` may be NULL in every call.
 *
 * A path resolves as it would for a command: from the workdir, with the user's rights.
 * Writing creates missing parent folders. A call that the network fails gets three tries, each
 * within the provider's file_timeout setting.
 *
 * An error names the path. The usual ones are SL_EFILE_NOT_FOUND, SL_EFILE_IS_FOLDER,
 * SL_EFILE_NOT_FOLDER, SL_EFILE_TOO_LARGE, SL_EFILE_NO_SPACE and SL_EFILE_DENIED, which is also
 * that of a user whom the sandbox does not have. */
#ifndef SANDLOOP_FILES_H
#define SANDLOOP_FILES_H

#include <sandloop/sandbox.h>

typedef struct sl_file_opts {
    size_t size;
    const char *user;   /**< default: the sandbox's */
    uint32_t mode;      /**< for sl_file_write(); default 0644, or an existing file's own */
    uint64_t max_bytes; /**< for a read or a listing, default 128 MiB; for a copy out, none */
} sl_file_opts;

#define SL_FILE_OPTS_INIT SL_SIZED_(sl_file_opts)

typedef enum sl_file_kind {
    SL_FILE_REGULAR = 1,
    SL_FILE_FOLDER,
    SL_FILE_LINK,
    SL_FILE_OTHER,
} sl_file_kind;

typedef struct sl_file_info {
    const char *name;
    sl_file_kind kind;
    uint32_t mode;
    uint64_t bytes;
    int64_t modified; /**< seconds since 1970 */
} sl_file_info;

typedef struct sl_listing sl_listing;

/** Create or replace a file. Waits. Keeps nothing. */
SL_API sl_status sl_file_write(sl_sandbox *box, const char *path, sl_bytes contents,
                               const sl_file_opts *opts, sl_deadline deadline, sl_error *err);

/**
 * Read a whole file. An uncounted NUL follows it.
 * Waits. The caller owns *out, and ends it with sl_file_free().
 */
SL_API sl_status sl_file_read(sl_bytes *out, sl_sandbox *box, const char *path,
                              const sl_file_opts *opts, sl_deadline deadline, sl_error *err);

/** Does not wait. Frees `contents`, which must be as the library gave it. */
SL_API void sl_file_free(sl_bytes contents);

/**
 * Whether a path exists, with links followed. Any doubt is an error, and never a no.
 * Waits. Keeps nothing.
 */
SL_API sl_status sl_file_exists(bool *out, sl_sandbox *box, const char *path,
                                const sl_file_opts *opts, sl_deadline deadline, sl_error *err);

/**
 * List a folder, sorted by name.
 * Waits. The caller owns *out, and ends it with sl_listing_free().
 */
SL_API sl_status sl_file_list(sl_listing **out, sl_sandbox *box, const char *path,
                              const sl_file_opts *opts, sl_deadline deadline, sl_error *err);

/** Does not wait. Keeps nothing. */
SL_API size_t sl_listing_count(const sl_listing *listing);

/**
 * NULL once `index` is past the end.
 * Does not wait. Lends the result until the listing is freed.
 */
SL_API const sl_file_info *sl_listing_at(const sl_listing *listing, size_t index);

/** Does not wait. Frees `listing`. */
SL_API void sl_listing_free(sl_listing *listing);

/**
 * Remove a file, a link, or a folder with all in it. One that is not there counts as removed.
 * Slashes at the end of `path` are ignored, so "link/" is the link and not its target.
 * Waits. Keeps nothing.
 */
SL_API sl_status sl_file_remove(sl_sandbox *box, const char *path, const sl_file_opts *opts,
                                sl_deadline deadline, sl_error *err);

/**
 * Stream a host file or folder in, so that `path` becomes its copy; folders merge. Permission bits
 * and times are kept, links inside a folder stay links, and special files are left out.
 * Waits. Keeps nothing.
 */
SL_API sl_status sl_copy_in(sl_sandbox *box, const char *host_path, const char *path,
                            const sl_file_opts *opts, sl_deadline deadline, sl_error *err);

/**
 * The same, outward. Nothing is written outside `host_path`: an entry or a link that leads out of
 * it is SL_EFILE_UNSAFE. What was copied before a failure stays.
 * Waits. Keeps nothing.
 */
SL_API sl_status sl_copy_out(sl_sandbox *box, const char *path, const char *host_path,
                             const sl_file_opts *opts, sl_deadline deadline, sl_error *err);

#endif
