/* A local sandbox's file system. All that it can write is one tmpfs, whose size is its disk. */
#include "guest/unpack.h"
#include "outbox.h"
#include "plan.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Any folder would do: the mount that covers it is private, and the trees are cloned by then. */
#define STAGE "/tmp"

enum {
    BYTES_PER_INODE = 4096,
    SPARE_INODES = 256
};

static const char *const system_folders[] = {"/usr",   "/bin",   "/sbin",  "/lib",
                                             "/lib32", "/lib64", "/libx32"};

/* What programs need of /etc. The rest stays out, since the caller's groups could read its keys. */
static const char *const system_settings[] = {
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/os-release",
    "/etc/protocols",
    "/etc/services",
    "/etc/mime.types",
    "/etc/ssl/certs",
    "/etc/ssl/openssl.cnf",
    "/etc/pki/tls/certs",
    "/etc/pki/ca-trust",
    "/etc/ca-certificates/extracted",
    "/etc/python3.*",
    "/etc/java*",
    "/etc/crypto-policies",
    "/etc/R",
    "/etc/fonts",
};

static const char *const network_settings[] = {"/etc/resolv.conf", "/etc/hosts"};
static const char *const devices[] = {"/dev/null",   "/dev/zero",    "/dev/full",
                                      "/dev/random", "/dev/urandom", "/dev/tty"};
static const char *const device_links[][2] = {
    {"dev/fd", "/proc/self/fd"},       {"dev/stdin", "/proc/self/fd/0"},
    {"dev/stdout", "/proc/self/fd/1"}, {"dev/stderr", "/proc/self/fd/2"},
    {"dev/ptmx", "pts/ptmx"},
};

static glob_t settings_found;

void survey_host(void)
{
    for (size_t i = 0; i < COUNT(system_settings); i++)
        glob(system_settings[i], settings_found.gl_pathc ? GLOB_APPEND : 0, NULL, &settings_found);
}

static bool failed(const struct plan *plan, const char *action, const char *object)
{
    return refuse(plan->channel, SL__REFUSED_SYSTEM, "%s %s", action, object);
}

/* Show a host path at the same path under the current folder. One that is not there is left out. */
static bool show(const char *path)
{
    const char *here = path + 1;
    struct stat status;

    if (stat(path, &status) != 0)
        return true;
    mode_t mode = S_ISDIR(status.st_mode) ? S_IFDIR : S_IFREG;
    for (int tries = 0; tries < 2; tries++) {
        if ((mode == S_IFDIR ? mkdir(here, 0755) : mknod(here, mode, 0)) == 0 || errno != ENOENT)
            break;
        sl__make_parents(here);
    }
    return mount(path, here, NULL, MS_BIND | MS_REC, NULL) == 0;
}

static bool show_all(const struct plan *plan, const char *const *paths, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!show(paths[i]))
            return failed(plan, "mount", paths[i]);
    }
    return true;
}

static bool seal(const char *path)
{
    return set_mount_attributes(
        AT_FDCWD, path, ATTRIBUTE_READ_ONLY | ATTRIBUTE_NO_SETUID | ATTRIBUTE_NO_DEVICES, -1);
}

static bool show_system_folder(const char *path)
{
    char link[256] = "";

    if (readlink(path, link, sizeof link - 1) > 0)
        return symlink(link, path + 1) == 0;
    return errno == ENOENT || (show(path) && seal(path + 1));
}

static bool write_accounts(void)
{
    return write_text(AT_FDCWD, "etc/passwd",
                      "root:x:0:0::/root:/bin/sh\n%s:x:%d:%d::%s:/bin/sh\n"
                      "nobody:x:65534:65534::/:/bin/false\n",
                      SL__SANDBOX_USER, SL__SANDBOX_ID, SL__SANDBOX_ID, SL__SANDBOX_HOME) &&
           write_text(AT_FDCWD, "etc/group", "root:x:0:\n%s:x:%d:\nnogroup:x:65534:\n",
                      SL__SANDBOX_USER, SL__SANDBOX_ID);
}

static bool write_hosts(const char *path)
{
    return write_text(AT_FDCWD, path, SL__SANDBOX_HOSTS);
}

static bool build_from_host(const struct plan *plan)
{
    for (size_t i = 0; i < COUNT(system_folders); i++) {
        if (!show_system_folder(system_folders[i]))
            return failed(plan, "mount", system_folders[i]);
    }
    if (mkdir("etc", 0755) != 0 || mount("etc", "etc", NULL, MS_BIND, NULL) != 0 ||
        !write_accounts() || !write_hosts("etc/hosts"))
        return failed(plan, "make", "/etc");
    return show_all(plan, (const char *const *)settings_found.gl_pathv, settings_found.gl_pathc);
}

/* Repeat in the upper layer the image's folders on the way to `path`, as far as a link. */
static void claim_folders(const char *path)
{
    char layered[sizeof "lower" + PATH_MAX];
    struct stat status;

    for (size_t length = 0; path[length] && strncmp(path + length, "/..", 3) != 0;) {
        length += 1 + strcspn(path + length + 1, "/");
        snprintf(layered, sizeof layered, "lower%.*s", (int)length, path);
        if (lstat(layered, &status) != 0 || !S_ISDIR(status.st_mode))
            return;
        snprintf(layered, sizeof layered, "upper%.*s", (int)length, path);
        mkdir(layered, 0755);
    }
}

/* Folders in the upper layer are the sandbox's own, whoever owns them in the image, and they hide
 * links there that would send a mount elsewhere. */
static bool build_from_rootfs(const struct plan *plan, const struct tree *rootfs)
{
    static const char *const folders[] = {"work",       "merged",     "upper",
                                          "upper/proc", "upper/dev",  "upper/etc",
                                          "upper/tmp",  "upper/home", "upper/root"};

    if (!attach_tree(plan, rootfs, "lower"))
        return false;
    for (size_t i = 0; i < COUNT(folders); i++)
        mkdir(folders[i], 0755);
    claim_folders(SL__SANDBOX_HOME);
    claim_folders(plan->workdir);
    if (!write_hosts("upper/etc/hosts") || mknod("upper/etc/resolv.conf", S_IFREG | 0644, 0) != 0 ||
        mount("rootfs", "merged", "overlay", MS_NOSUID | MS_NODEV,
              "lowerdir=lower,upperdir=upper,workdir=work,userxattr") != 0 ||
        chdir("merged") != 0)
        return refuse(plan->channel, SL__REFUSED_OPTION, "use %s as rootfs", rootfs->source);
    return true;
}

static bool make_shared_folder(const char *path)
{
    return (mkdir(path, 0777) == 0 || errno == EEXIST) && chmod(path, 01777) == 0;
}

static bool add_devices(const struct plan *plan)
{
    mkdir("dev", 0755);
    mkdir("dev/pts", 0755);
    for (size_t i = 0; i < COUNT(device_links); i++) {
        if (symlink(device_links[i][1], device_links[i][0]) != 0 && errno != EEXIST)
            return failed(plan, "make", device_links[i][0]);
    }
    if (!make_shared_folder("dev/shm") ||
        mount("devpts", "dev/pts", "devpts", MS_NOSUID | MS_NOEXEC, "ptmxmode=0666,max=64") != 0)
        return failed(plan, "make", "/dev");
    return show_all(plan, devices, COUNT(devices));
}

static bool add_proc(const struct plan *plan)
{
    mkdir("proc", 0755);
    /* The kernel refuses this where parts of the host's /proc are hidden, as in a container. */
    if (mount("proc", "proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) != 0)
        return refuse(plan->channel, SL__REFUSED_NAMESPACES, "mount /proc");
    /* It would list the names of the user's keys. */
    if (mount("/dev/null", "proc/keys", NULL, MS_BIND, NULL) != 0 && errno != ENOENT)
        return failed(plan, "hide", "/proc/keys");
    return true;
}

static bool mount_disk(const struct plan *plan)
{
    char options[128];

    snprintf(options, sizeof options, "mode=0755,size=%" PRIu64 ",nr_inodes=%" PRIu64, plan->disk,
             plan->disk / BYTES_PER_INODE + SPARE_INODES);
    return (mount("sandbox", STAGE, "tmpfs", MS_NOSUID | MS_NODEV, options) == 0 &&
            chdir(STAGE) == 0) ||
           failed(plan, "mount", "a tmpfs");
}

static bool pivot(const struct plan *plan)
{
    return (syscall(SYS_pivot_root, ".", ".") == 0 && umount2(".", MNT_DETACH) == 0 &&
            chdir("/") == 0) ||
           failed(plan, "leave", "the host's root");
}

/* Through /proc/self/exe, a warm command can reach the parent's own view of the interpreter. */
static bool seal_program(const struct plan *plan)
{
    const char *const scratch[] = {"/tmp", plan->as_root ? "/root" : SL__SANDBOX_HOME};

    sl__make_parents(plan->workdir);
    mkdir(plan->workdir, 0755);
    for (size_t i = 0; i < COUNT(scratch); i++) {
        mkdir(scratch[i], 0755);
        mount(scratch[i], scratch[i], NULL, MS_BIND | MS_REC, NULL);
    }
    return mount(NULL, "/", NULL, MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOSUID | MS_NODEV, NULL) ==
               0 ||
           failed(plan, "seal", "the warm parent's root");
}

bool enter_new_root(struct plan *plan)
{
    const struct tree *rootfs = plan->tree_count && !plan->trees[0].target ? plan->trees : NULL;

    /* Where AppArmor restricts user namespaces, they can be made but give no right to mount. */
    if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0)
        return refuse(plan->channel, SL__REFUSED_NAMESPACES, "mount in a user namespace");
    if (!clone_trees(plan, false) || !mount_disk(plan) ||
        !(rootfs ? build_from_rootfs(plan, rootfs) : build_from_host(plan)) ||
        (plan->network && !show_all(plan, network_settings, COUNT(network_settings))) ||
        !add_devices(plan) || !add_proc(plan) || !pivot(plan))
        return false;
    if (!make_shared_folder("/tmp"))
        return failed(plan, "make", "/tmp");

    /* Now a link on the way to a target resolves inside the sandbox. */
    for (size_t i = rootfs ? 1 : 0; i < plan->tree_count; i++) {
        if (!attach_tree(plan, &plan->trees[i], plan->trees[i].target))
            return false;
    }
    if (!rootfs)
        return seal("/etc") || failed(plan, "seal", "/etc");
    for (size_t i = 0; plan->network && i < COUNT(network_settings); i++) {
        if (!seal(network_settings[i]) && errno != EINVAL) /* not a mount: the host has none */
            return failed(plan, "seal", network_settings[i]);
    }
    return !plan->parent_number || seal_program(plan);
}
