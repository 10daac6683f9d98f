#include "agent/review.h"

#include "runtime/task.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* The settings whose values name a program, or more settings. Git lists keys in lower case. */
static const char *const runnable_keys[] = {
    "include.path",   "includeif.*", "alias.*",      "filter.*",     "pager.*",
    "hook.*",         "*.textconv",  "*.driver",     "*command",     "*.cmd",
    "*.helper",       "*.program",   "*editor",      "core.pager",   "core.askpass",
    "core.fsmonitor", "*.external",  "*.difffilter", "*.uploadpack", "*.receivepack",
    "core.gitproxy",
};

static const char *const driver_keys[] = {"filter.*.*", "diff.*.textconv", "diff.*.command",
                                          "merge.*.driver"};

struct review {
    struct sl__git *git;
    sl_bytes changed;
    sl_bytes ignored;
    sl_bytes settings; /* "KEY\nVALUE" */
    sl_bytes hooks_paths;
    const char *attributes; /* a diff of the attribute files */

    struct sl__buffer commands;     /* all that the settings and the hooks say */
    struct sl__buffer hook_folders; /* absolute, with a NUL after each */
    const char *objection;
};

static bool matches_any(const char *key, const char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (fnmatch(patterns[i], key, 0) == 0)
            return true;
    }
    return false;
}

/* Whether they are the same, or one is inside the other. A slash may end either. */
static bool overlap(const char *a, const char *b)
{
    size_t same = 0;

    while (a[same] && a[same] == b[same])
        same++;
    if (a[same] && b[same])
        return false;
    return a[same] == b[same] || a[same] == '/' || b[same] == '/' ||
           (same > 0 && a[same - 1] == '/');
}

/* Whether `path` stands in `text` as a word, or as the end of a longer path. */
static bool mentions(sl_bytes text, const char *path)
{
    size_t size = strlen(path);

    for (const char *at = text.data;
         (at = memmem(at, text.size - (size_t)(at - text.data), path, size)); at++) {
        if ((at == text.data || strchr("/ \t\n\"'=!(`", at[-1])) &&
            strchr(" \t\r\n\"';)&|`", at[size]))
            return true;
    }
    return false;
}

static void read_hook(struct review *review, const char *folder, const char *name)
{
    char path[2 * PATH_MAX];
    char text[32 * SL_KIB];

    snprintf(path, sizeof path, "%s/%s", folder, name);
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, text, sizeof text);
    if (fd >= 0)
        close(fd);
    sl__buffer_append(&review->commands, text, (size_t)SL_MAX(size, 0));

    size = readlink(path, text, sizeof text);
    sl__buffer_printf(&review->commands, "\n%.*s\n", (int)SL_MAX(size, 0), text);
}

static void guard_hooks(struct review *review, const char *folder)
{
    char real[PATH_MAX];
    DIR *hooks = opendir(folder);

    sl__buffer_append(&review->hook_folders, folder, strlen(folder) + 1);
    if (realpath(folder, real))
        sl__buffer_append(&review->hook_folders, real, strlen(real) + 1);
    for (const struct dirent *entry; hooks && (entry = readdir(hooks));) {
        if (*entry->d_name != '.' && fnmatch("*.sample", entry->d_name, 0) != 0)
            read_hook(review, folder, entry->d_name);
    }
    if (hooks)
        closedir(hooks);
}

static void find_hooks(struct review *review)
{
    struct sl__git *git = review->git;

    guard_hooks(review, sl__git_printf(git, "%s/hooks", git->common));
    for (const char *path; (path = sl__next_item(&review->hooks_paths));) {
        while (path[0] == '.' && (path[1] == '/' || !path[1]))
            path += 1 + strspn(path + 1, "/");
        path = *path == '/' ? path : sl__git_printf(git, "%s/%s", git->folder, path);
        guard_hooks(review, path);
        /* Husky's hooks run their namesakes one level up. */
        if (fnmatch("*/_", path, 0) == 0)
            guard_hooks(review, sl__git_printf(git, "%.*s", (int)strlen(path) - 2, path));
    }
}

/* "filter.NAME.clean" is chosen by the attribute "filter=NAME". */
static void judge_driver(struct review *review, const char *key)
{
    const char *name = strchr(key, '.') + 1;
    const char *attribute = sl__git_printf(review->git, "%.*s=%.*s", (int)(name - 1 - key), key,
                                           (int)(strrchr(key, '.') - name), name);

    for (const char *line = review->attributes; (line = strstr(line, "\n+")); line++) {
        if (mentions((sl_bytes){line, 1 + strcspn(line + 1, "\n")}, attribute))
            review->objection = sl__git_printf(
                review->git, "it sets the attribute %s, for which git runs a program", attribute);
    }
}

static void read_settings(struct review *review)
{
    for (const char *setting; (setting = sl__next_item(&review->settings));) {
        size_t key_size = strcspn(setting, "\n");
        const char *key = sl__git_printf(review->git, "%.*s", (int)key_size, setting);
        const char *value = setting + key_size;
        bool is_plain_alias = fnmatch("alias.*", key, 0) == 0 && strncmp(value, "\n!", 2) != 0;

        if (matches_any(key, runnable_keys, SL_COUNT(runnable_keys)) && !is_plain_alias)
            sl__buffer_printf(&review->commands, "%s\n", value);
        if (matches_any(key, driver_keys, SL_COUNT(driver_keys)))
            judge_driver(review, key);
    }
}

static bool overlaps_any(sl_bytes paths, const char *path)
{
    for (const char *other; (other = sl__next_item(&paths));) {
        if (overlap(other, path))
            return true;
    }
    return false;
}

/* Git takes any folder with a HEAD, objects and refs for a repository, and reads its settings. */
static bool is_in_bare_repository(const char *path, size_t top_size)
{
    char head[2 * PATH_MAX];

    for (const char *slash = path + top_size; slash; slash = strchr(slash + 1, '/')) {
        snprintf(head, sizeof head, "%.*s/HEAD", (int)(slash - path), path);
        if (sl__same(head, path) || access(head, F_OK) == 0)
            return true;
    }
    return false;
}

static const char *judge_path(const struct review *review, const char *path)
{
    const char *top = review->git->folder;
    char whole[2 * PATH_MAX];
    struct stat status;

    snprintf(whole, sizeof whole, "%s/%s", top, path);
    if (overlaps_any(sl__buffer_bytes(&review->hook_folders), whole))
        return "is among the repository's hooks";
    if (mentions(sl__buffer_bytes(&review->commands), path))
        return "a hook or a git setting uses";
    if (is_in_bare_repository(whole, strlen(top)))
        return "git could take for part of another repository";

    bool is_taken = lstat(whole, &status) == 0 || errno == ENOTDIR;
    return is_taken && overlaps_any(review->ignored, path) ? "would replace an ignored file" : NULL;
}

static void judge(void *context)
{
    struct review *review = context;

    read_settings(review);
    find_hooks(review);
    for (const char *path; !review->objection && (path = sl__next_item(&review->changed));) {
        const char *fault = judge_path(review, path);

        if (fault)
            review->objection = sl__git_printf(review->git, "it changes %s, which %s", path, fault);
    }
}

const char *sl__review(struct sl__git *git, const char *from, const char *to)
{
    static const sl_bytes none;
    struct review review = {git};

    review.changed =
        sl__git_bytes(git, SL_WORDS("diff-tree", "-r", "-z", "--name-only", from, to), none);
    review.ignored = sl__git_bytes(
        git,
        SL_WORDS("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"),
        none);
    review.settings = sl__git_bytes(git, SL_WORDS("config", "--list", "-z"), none);
    review.hooks_paths = sl__git_bytes(
        git, SL_WORDS("config", "-z", "--type=path", "--get-all", "core.hooksPath"), none);
    review.attributes = "";
    if (memmem(review.changed.data, review.changed.size, ".gitattributes", sizeof ".gitattributes"))
        review.attributes = sl__git(git, SL_WORDS("diff-tree", "-p", "--text", "-U0", from, to,
                                                  "--", ":(glob)**/.gitattributes"));
    sl__offload(judge, &review);
    git->arena->failed |= review.commands.status != SL_OK || review.hook_folders.status != SL_OK;
    sl__buffer_free(&review.commands);
    sl__buffer_free(&review.hook_folders);
    return review.objection;
}
