/* Files keep their bytes and modes, and nothing that is copied out lands outside its destination.
 * The few small files that a check makes on the host are not worth a trip to the thread pool. */
#include "cli/check/trial.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#define SOME_TIME 1000000000

static sl_status write_file(struct trial *t, const char *path, sl_bytes contents, uint32_t mode)
{
    sl_file_opts opts = {.size = sizeof opts, .mode = mode};

    return sl_file_write(t->box, path, contents, &opts, step_deadline(), &t->call);
}

static void expect_contents(struct trial *t, const char *path, sl_bytes wanted)
{
    sl_bytes got;

    if (!trial_going(t) ||
        !expect_ok(t, sl_file_read(&got, t->box, path, NULL, step_deadline(), &t->call)))
        return;
    expect_bytes(t, path, got, wanted);
    sl_file_free(got);
}

static void expect_unreadable(struct trial *t, const char *path, uint64_t max_bytes, sl_status why)
{
    sl_file_opts opts = {.size = sizeof opts, .max_bytes = max_bytes};
    sl_bytes got;
    sl_status rc = sl_file_read(&got, t->box, path, &opts, step_deadline(), &t->call);

    if (rc == SL_OK)
        sl_file_free(got);
    expect_status(t, rc, why);
}

static void expect_exists(struct trial *t, const char *path, bool wanted)
{
    bool exists = !wanted;

    expect_ok(t, sl_file_exists(&exists, t->box, path, NULL, step_deadline(), &t->call));
    expect(t, exists == wanted, "`%s` is said %s", path, wanted ? "not to exist" : "to exist");
}

static void remove_file(struct trial *t, const char *path)
{
    expect_ok(t, sl_file_remove(t->box, path, NULL, step_deadline(), &t->call));
}

static sl_status copy_in(struct trial *t, const char *host_name, const char *path)
{
    const char *host_path = trial_host_path(t, host_name);

    return trial_going(t) ? sl_copy_in(t->box, host_path, path, NULL, step_deadline(), &t->call)
                          : t->failure.status;
}

static sl_status copy_out(struct trial *t, const char *path, const char *host_name)
{
    const char *host_path = trial_host_path(t, host_name);

    return trial_going(t) ? sl_copy_out(t->box, path, host_path, NULL, step_deadline(), &t->call)
                          : t->failure.status;
}

static void expect_host_call(struct trial *t, bool succeeded, const char *name)
{
    expect(t, succeeded, "`%s` on the host: %s", name, strerror(errno));
}

static void make_host_folder(struct trial *t, const char *name, mode_t mode)
{
    const char *path = trial_host_path(t, name);

    expect_host_call(t, mkdir(path, mode) == 0 && chmod(path, mode) == 0, name);
}

static void make_host_link(struct trial *t, const char *name, const char *target)
{
    expect_host_call(t, symlink(target, trial_host_path(t, name)) == 0, name);
}

static void make_host_file(struct trial *t, const char *name, sl_bytes contents, mode_t mode)
{
    const struct timespec times[] = {{SOME_TIME}, {SOME_TIME}};
    int fd = open(trial_host_path(t, name), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);

    expect_host_call(t,
                     fd >= 0 && write(fd, contents.data, contents.size) == (ssize_t)contents.size &&
                         fchmod(fd, mode) == 0 && futimens(fd, times) == 0,
                     name);
    if (fd >= 0)
        close(fd);
}

/* `mode` has the kind of file as well, or is 0 for none. A link's permissions do not count. */
static struct stat expect_host_mode(struct trial *t, const char *name, mode_t mode)
{
    struct stat info;

    if (lstat(trial_host_path(t, name), &info) != 0)
        info = (struct stat){0};
    mode_t got = S_ISLNK(info.st_mode) ? S_IFLNK : info.st_mode;
    expect(t, got == mode, "expected `%s` on the host to have the mode %o, got %o", name, mode,
           got);
    return info;
}

static void expect_host_contents(struct trial *t, const char *name, sl_bytes wanted)
{
    char *room = sl__arena_alloc(&t->arena, wanted.size + 1, 1);
    int fd = open(trial_host_path(t, name), O_RDONLY | O_CLOEXEC);
    ssize_t size = room && fd >= 0 ? read(fd, room, wanted.size + 1) : -1;

    expect_host_call(t, size >= 0, name);
    if (size >= 0)
        expect_bytes(t, name, (sl_bytes){room, (size_t)size}, wanted);
    if (fd >= 0)
        close(fd);
}

static void bytes_and_modes(struct trial *t)
{
    sl_bytes all = trial_noise(t, 256);

    expect_ok(t, write_file(t, "new dir/a b", all, 0755));
    expect_contents(t, "new dir/a b", all);
    trial_exec(t, (sl_exec_opts){.argv = WORDS("cat", "new dir/a b")});
    expect_stdout(t, all);
    expect_shell(t, "cd 'new dir' && test -O . -a -O 'a b' && echo >>'a b' && touch c", "");

    expect_ok(t, write_file(t, "new dir/a b", BYTES("less"), 0));
    expect_ok(t, write_file(t, "-it's \"$odd\"\n*", BYTES(""), 0));
    expect_shell(t, "stat -c '%a %s' 'new dir/a b' ./-it*", "755 4\n644 0\n");
    expect_contents(t, "-it's \"$odd\"\n*", BYTES(""));
}

static void big_file(struct trial *t)
{
    sl_bytes noise = trial_noise(t, 20 * SL_MIB + 1);

    expect_ok(t, write_file(t, "big", noise, 0));
    expect_contents(t, "big", noise);
    expect_ok(t, copy_out(t, "big", "big"));
    expect_host_contents(t, "big", noise);
    expect_ok(t, copy_in(t, "big", "deep/er/again"));
    expect_shell(t, "cmp big deep/er/again", "");
}

static void paths(struct trial *t)
{
    const char *absolute = sl__arena_printf(&t->arena, "%s/a/file", sl_sandbox_workdir(t->box));

    expect_shell(t, "mkdir -p a/b; echo old >a/file; ln -s \"$PWD/a/b\" b; ln -s a/file link", "");
    expect_ok(t, write_file(t, "link", BYTES("new"), 0));
    expect_shell(t, "test -L link && cat a/file", "new");
    expect_contents(t, "b/../file", BYTES("new"));
    expect_contents(t, absolute, BYTES("new"));
}

static void errors(struct trial *t)
{
    char overlong[NAME_MAX + 2] = "";

    memset(overlong, 'x', sizeof overlong - 1);
    expect_shell(t, "mkdir folder; echo 12345 >file; touch locked; chmod 0 locked", "");
    expect_unreadable(t, "missing", 0, SL_EFILE_NOT_FOUND);
    expect_unreadable(t, "folder", 0, SL_EFILE_IS_FOLDER);
    expect_unreadable(t, "file/under", 0, SL_EFILE_NOT_FOLDER);
    expect_unreadable(t, "file", 5, SL_EFILE_TOO_LARGE);
    expect_status(t, write_file(t, "folder", BYTES("x"), 0), SL_EFILE_IS_FOLDER);
    expect_status(t, write_file(t, overlong, BYTES("x"), 0), SL_EFILE);
    expect_status(t, copy_in(t, "missing", "copy"), SL_EFILE_NOT_FOUND);
    expect_status(t, copy_out(t, "missing", "copy"), SL_EFILE_NOT_FOUND);

    trial_exec(t, (sl_exec_opts){.argv = WORDS("cat", "locked")});
    if (t->result->exit_code != 0) /* root may read it */
        expect_unreadable(t, "locked", 0, SL_EFILE_DENIED);
    expect_contents(t, "file", BYTES("12345\n"));
}

static void exists_and_remove(struct trial *t)
{
    expect_shell(t,
                 "mkdir -p tree/a/b kept; touch tree/a/b/file kept/file; ln -s ../kept tree/link;"
                 " ln -s kept link; ln -s nowhere dangling",
                 "");
    expect_exists(t, "tree", true);
    expect_exists(t, "link/file", true);
    expect_exists(t, "dangling", false);
    expect_exists(t, "kept/file/under", false);

    remove_file(t, "tree");
    remove_file(t, "link");
    remove_file(t, "dangling");
    remove_file(t, "never there");
    expect_exists(t, "tree", false);
    expect_shell(t, "test ! -L link -a ! -L dangling && ls kept", "file\n");
}

static void list(struct trial *t)
{
    static const sl_file_info wanted[] = {{".hidden", SL_FILE_REGULAR, 0640, 3},
                                          {"a\nb", SL_FILE_FOLDER, 0750},
                                          {"link", SL_FILE_LINK},
                                          {"pipe", SL_FILE_OTHER}};
    sl_listing *listing = NULL;

    expect_shell(t,
                 "mkdir d; cd d; mkfifo pipe; ln -s . link; mkdir -m 750 'a\nb';"
                 " printf abc >.hidden; chmod 640 .hidden",
                 "");
    expect_ok(t, sl_file_list(&listing, t->box, "d", NULL, step_deadline(), &t->call));
    if (!listing)
        return;
    expect(t, sl_listing_count(listing) == SL_COUNT(wanted), "expected 4 entries, got %zu",
           sl_listing_count(listing));
    for (size_t i = 0; trial_going(t) && i < SL_COUNT(wanted); i++) {
        const sl_file_info *got = sl_listing_at(listing, i);

        expect(t,
               sl__same(got->name, wanted[i].name) && got->kind == wanted[i].kind &&
                   (!wanted[i].mode || got->mode == wanted[i].mode) &&
                   (!wanted[i].bytes || got->bytes == wanted[i].bytes),
               "entry %zu should be `%s`, but is `%s`, of kind %d, mode %o and %zu bytes", i,
               wanted[i].name, got->name, (int)got->kind, got->mode, (size_t)got->bytes);
    }
    sl_listing_free(listing);
}

static void folder_in(struct trial *t)
{
    sl_bytes all = trial_noise(t, 256);

    make_host_folder(t, "tree", 0755);
    make_host_folder(t, "tree/empty", 0700);
    make_host_folder(t, "tree/a b", 0775);
    make_host_file(t, "tree/a b/all", all, 0600);
    make_host_file(t, "tree/run", BYTES("#!/bin/sh\necho ran\n"), 0755);
    make_host_link(t, "tree/link", "a b/all");

    expect_shell(t, "mkdir copy; echo kept >copy/old; echo replaced >copy/run", "");
    expect_ok(t, copy_in(t, "tree", "copy"));
    expect_contents(t, "copy/a b/all", all);
    expect_shell(t, "cd copy; stat -c %a empty 'a b' 'a b/all' run", "700\n775\n600\n755\n");
    expect_shell(t, "cd copy; test -O run && ./run; cat old; readlink link; stat -c %Y run",
                 "ran\nkept\na b/all\n1000000000\n");
}

static void folder_out(struct trial *t)
{
    sl_bytes all = trial_noise(t, 256);

    expect_ok(t, write_file(t, "tree/a b/all", all, 0600));
    expect_shell(t,
                 "cd tree; mkdir -m 700 empty; chmod 775 'a b'; echo new >run; chmod 755 run;"
                 " TZ=UTC0 touch -t 200109090146.40 run; ln -s 'a b/all' link; mkfifo pipe",
                 "");
    make_host_folder(t, "copy", 0755);
    make_host_file(t, "copy/old", BYTES("kept"), 0644);
    make_host_file(t, "copy/run", BYTES("to be replaced"), 0644);

    expect_ok(t, copy_out(t, "tree", "copy"));
    expect_host_contents(t, "copy/link", all);
    expect_host_contents(t, "copy/run", BYTES("new\n"));
    expect_host_contents(t, "copy/old", BYTES("kept"));
    expect_host_mode(t, "copy/empty", S_IFDIR | 0700);
    expect_host_mode(t, "copy/a b", S_IFDIR | 0775);
    expect_host_mode(t, "copy/a b/all", S_IFREG | 0600);
    expect_host_mode(t, "copy/link", S_IFLNK);
    expect_host_mode(t, "copy/pipe", 0);
    expect(t, expect_host_mode(t, "copy/run", S_IFREG | 0755).st_mtime == SOME_TIME,
           "a file's time was not kept");
}

static void links_that_lead_out(struct trial *t)
{
    make_host_folder(t, "outside", 0755);
    make_host_file(t, "outside/file", BYTES("untouched"), 0644);
    expect_shell(t,
                 "mkdir -p up absolute plain/sub; ln -s ../outside up/link;"
                 " ln -s \"$PWD\" absolute/link; echo planted | tee plain/sub/new >plain/file",
                 "");
    expect_status(t, copy_out(t, "up", "up"), SL_EFILE_UNSAFE);
    expect_host_mode(t, "up/link", 0);
    expect_status(t, copy_out(t, "absolute", "absolute"), SL_EFILE_UNSAFE);
    expect_host_mode(t, "absolute/link", 0);

    /* Links that are in the destination already may be refused or replaced, but not followed. */
    make_host_folder(t, "one", 0755);
    make_host_link(t, "one/sub", "../outside");
    copy_out(t, "plain", "one");
    make_host_folder(t, "two", 0755);
    make_host_link(t, "two/file", "../outside/file");
    copy_out(t, "plain", "two");
    expect_host_mode(t, "outside/new", 0);
    expect_host_contents(t, "outside/file", BYTES("untouched"));
}

const struct check file_checks[] = {
    {"files.write", "a file keeps its bytes and mode, and is the user's", bytes_and_modes,
     SL_CAN_FILES},
    {"files.big", "20 MiB are written, read and copied both ways", big_file, SL_CAN_FILES},
    {"files.paths", "paths and links resolve as they do for a command", paths, SL_CAN_FILES},
    {"files.errors", "each failure has its own code", errors, SL_CAN_FILES},
    {"files.remove", "exists follows links, and remove does not", exists_and_remove, SL_CAN_FILES},
    {"files.list", "a listing has names, kinds, modes and sizes", list, SL_CAN_FILES},
    {"files.copy-in", "a folder goes in with its modes, times and links", folder_in, SL_CAN_FILES},
    {"files.copy-out", "a folder comes out with its modes, times and links", folder_out,
     SL_CAN_FILES},
    {"files.escape", "nothing is copied to outside the destination", links_that_lead_out,
     SL_CAN_FILES},
    {0},
};
