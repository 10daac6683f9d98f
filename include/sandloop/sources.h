/* Reading a project's source files out of a sandbox, as for a grader that looks at the code. */
#ifndef SANDLOOP_SOURCES_H
#define SANDLOOP_SOURCES_H

#include <sandloop/sandbox.h>

/** The lists end with NULL. To ignore nothing, give an empty one. */
typedef struct sl_sources_opts {
    size_t size;
    const char *folder;            /**< default: the workdir */
    const char *const *extensions; /**< "py", ".py" or "d.ts", in any case; default: every file */
    /** Shell patterns: one with a "/" is for the path from `folder`, and any other for a name.
     * Default: .git, .next, .venv, __pycache__, build, coverage, dist and node_modules. */
    const char *const *ignore_folders;
    const char *const *ignore_files; /**< likewise; default: none */
    const char *user;                /**< default: the sandbox's */
    uint64_t max_bytes;              /**< of all the contents and paths; default 128 MiB */
} sl_sources_opts;

#define SL_SOURCES_OPTS_INIT SL_SIZED_(sl_sources_opts)

typedef struct sl_source {
    const char *path;  /**< from the folder */
    sl_bytes contents; /**< followed by a NUL that is not counted */
} sl_source;

typedef struct sl_sources sl_sources;

/**
 * Read the regular files under a folder, sorted by path. `opts` may be NULL. Links, and what the
 * user may not read, are left out. More than max_bytes is SL_EFILE_TOO_LARGE.
 * Waits. The caller owns *out, and ends it with sl_sources_free().
 */
SL_API sl_status sl_sources_read(sl_sources **out, sl_sandbox *box, const sl_sources_opts *opts,
                                 sl_deadline deadline, sl_error *err);

/** Does not wait. Keeps nothing. */
SL_API size_t sl_sources_count(const sl_sources *sources);

/** NULL once `index` is past the end. Does not wait. Lends the result until `sources` is freed. */
SL_API const sl_source *sl_sources_at(const sl_sources *sources, size_t index);

/** NULL if no file has this path. Does not wait. Lends the result until `sources` is freed. */
SL_API const sl_source *sl_sources_find(const sl_sources *sources, const char *path);

/** Does not wait. Frees `sources`. */
SL_API void sl_sources_free(sl_sources *sources);

#endif
