/* The least that makes a complete local sandbox, runs a program in it and destroys it.
 *
 *     minimal_sandbox WORKERS COUNT FILTER CGROUP PROGRAM [ARGUMENT...]
 *
 * It has sandloop's namespaces, mounts, limits and filter, and a first process that forks. It has
 * no loop, channel, keeper, capture or journal. CGROUP is the folder to make cgroups in, or "". */
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define MUST(call) ((call) < 0 ? (perror(#call), _exit(1)) : (void)0)
#define MEMORY "2147483648"
#define SHOWN                                                                                      \
    "/{etc/{alternatives,ld.so.cache,os-release,protocols,services,mime.types,ssl/certs,"          \
    "ssl/openssl.cnf,pki/tls/certs,pki/ca-trust,ca-certificates/extracted,python3.*,java*,"        \
    "crypto-policies,R,fonts},dev/{null,zero,full,random,urandom,tty}}"

enum {
    INNER_ID = 1000,
    NOBODY = 65534
};

static struct sock_filter instructions[BPF_MAXINSNS];
static struct sock_fprog filter = {.filter = instructions};
static glob_t shown; /* a folder's name ends with a slash */
static const char *cgroups;
static bool cgroup_v2;
static char **program;

static int put(int folder, const char *path, const char *text)
{
    int fd = openat(folder, path, O_WRONLY | O_CREAT, 0644);

    return fd < 0 || write(fd, text, strlen(text)) < 0 ? -1 : close(fd);
}

static void seal(const char *path)
{
    struct mount_attr change = {MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV};

    MUST(mount_setattr(AT_FDCWD, path, AT_RECURSIVE, &change, sizeof change));
}

static void show(const char *path)
{
    char here[PATH_MAX];

    snprintf(here, sizeof here, "%s", path + 1);
    for (char *slash = here + sizeof "etc"; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdir(here, 0755);
    }
    if (here[strlen(here) - 1] != '/')
        MUST(mknod(here, S_IFREG, 0));
    MUST(mount(path, here, NULL, MS_BIND | MS_REC, NULL));
}

static void show_system(void)
{
    static const char *const folders[] = {"/usr",   "/bin",   "/sbin",   "/lib",
                                          "/lib32", "/lib64", "/libx32", NULL};

    for (const char *const *path = folders; *path; path++) {
        char link[256] = "";

        if (readlink(*path, link, sizeof link - 1) > 0) {
            MUST(symlink(link, *path + 1));
        } else if (access(*path, F_OK) == 0) {
            MUST(mkdir(*path + 1, 0755));
            MUST(mount(*path, *path + 1, NULL, MS_BIND | MS_REC, NULL));
            seal(*path + 1);
        }
    }
}

static void make_root(void)
{
    static const char *const folders[] = {"etc", "dev",  "dev/pts",      "dev/shm",   "proc",
                                          "tmp", "home", "home/sandbox", "workspace", NULL};
    static const char *const links[] = {"/proc/self/fd",
                                        "dev/fd",
                                        "/proc/self/fd/0",
                                        "dev/stdin",
                                        "/proc/self/fd/1",
                                        "dev/stdout",
                                        "/proc/self/fd/2",
                                        "dev/stderr",
                                        "pts/ptmx",
                                        "dev/ptmx",
                                        NULL};

    MUST(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
    MUST(
        mount("sandbox", "/tmp", "tmpfs", MS_NOSUID | MS_NODEV, "mode=755,size=1g,nr_inodes=256k"));
    MUST(chdir("/tmp"));
    show_system();
    for (const char *const *folder = folders; *folder; folder++)
        MUST(mkdir(*folder, 0755));
    for (const char *const *link = links; *link; link += 2)
        MUST(symlink(link[0], link[1]));
    MUST(mount("etc", "etc", NULL, MS_BIND, NULL));
    MUST(put(AT_FDCWD, "etc/passwd", "sandbox:x:1000:1000::/home/sandbox:/bin/sh\n"));
    MUST(put(AT_FDCWD, "etc/group", "sandbox:x:1000:\n"));
    MUST(put(AT_FDCWD, "etc/hosts", "127.0.0.1 localhost sandbox\n"));
    for (size_t i = 0; i < shown.gl_pathc; i++)
        show(shown.gl_pathv[i]);
    seal("etc");
    MUST(mount("devpts", "dev/pts", "devpts", MS_NOSUID | MS_NOEXEC, "ptmxmode=0666,max=64"));
    MUST(mount("proc", "proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL));
    mount("/dev/null", "proc/keys", NULL, MS_BIND, NULL); /* where the kernel has it */
    MUST(syscall(SYS_pivot_root, ".", "."));
    MUST(umount2(".", MNT_DETACH));
    MUST(chdir("/workspace"));
}

static void lock_down(void)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};

    for (int capability = 0; prctl(PR_CAPBSET_DROP, capability) == 0;)
        capability++;
    MUST(syscall(SYS_capset, &header, (struct __user_cap_data_struct[2]){0}));
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){4096, 4096});
    setrlimit(RLIMIT_NPROC, &(struct rlimit){512, 512});
    setrlimit(RLIMIT_CORE, &(struct rlimit){1, 1});
    MUST(prctl(PR_SET_DUMPABLE, 0));
    MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    MUST(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
}

static _Noreturn void be_first_process(int mapped, int cgroup_entry)
{
    struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    int status = 1;

    MUST(read(mapped, &status, 1));
    MUST(setresgid(INNER_ID, INNER_ID, INNER_ID));
    MUST(setresuid(INNER_ID, INNER_ID, INNER_ID));
    MUST(sethostname("sandbox", strlen("sandbox")));
    MUST(ioctl(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), SIOCSIFFLAGS, &loopback));
    make_root();
    lock_down();

    /* NOLINTBEGIN(clang-analyzer-*.vfork,clang-analyzer-unix.Vfork) */
    pid_t child = vfork();
    if (child == 0) {
        if (cgroup_entry < 0 || write(cgroup_entry, "0", 1) == 1)
            execv(*program, program);
        _exit(1);
    }
    /* NOLINTEND(clang-analyzer-*.vfork,clang-analyzer-unix.Vfork) */
    _exit(waitpid(child, &status, 0) < 0 || status != 0);
}

/* Returns the file that a process joins it by. */
static int make_cgroup(const char *path)
{
    MUST(mkdir(path, 0755));

    int folder = open(path, O_PATH);
    MUST(put(folder, cgroup_v2 ? "memory.max" : "memory.limit_in_bytes", MEMORY));
    /* These two are missing where swap is not counted. */
    put(folder, cgroup_v2 ? "memory.swap.max" : "memory.memsw.limit_in_bytes",
        cgroup_v2 ? "0" : MEMORY);

    int entry = openat(folder, cgroup_v2 ? "cgroup.procs" : "tasks", O_WRONLY | O_CLOEXEC);
    MUST(entry);
    close(folder);
    return entry;
}

static void map_ids(pid_t child)
{
    char text[64];

    snprintf(text, sizeof text, "/proc/%d", child);
    int folder = open(text, O_PATH);
    MUST(put(folder, "setgroups", "deny"));
    snprintf(text, sizeof text, "%d %u 1", INNER_ID, geteuid() ? geteuid() : NOBODY);
    MUST(put(folder, "uid_map", text));
    snprintf(text, sizeof text, "%d %u 1", INNER_ID, geteuid() ? getegid() : NOBODY);
    MUST(put(folder, "gid_map", text));
    close(folder);
}

static bool run_one(const char *cgroup, const int mapped[2])
{
    const long namespaces = CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNS | CLONE_NEWNET |
                            CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP;
    int entry = *cgroups ? make_cgroup(cgroup) : -1;
    pid_t child = (pid_t)syscall(SYS_clone, namespaces | SIGCHLD, 0, 0, 0, 0);
    int status;

    MUST(child);
    if (child == 0)
        be_first_process(mapped[0], entry);
    map_ids(child);
    MUST(write(mapped[1], "", 1));
    MUST(waitpid(child, &status, 0));
    if (entry >= 0)
        MUST(close(entry) | rmdir(cgroup));
    return status == 0;
}

static _Noreturn void work(long count)
{
    char cgroup[PATH_MAX];
    int mapped[2];

    snprintf(cgroup, sizeof cgroup, "%s/sandloop-bench-%d", cgroups, getpid());
    MUST(pipe2(mapped, O_CLOEXEC));
    while (count > 0 && run_one(cgroup, mapped))
        count--;
    _exit(count > 0);
}

int main(int argc, char **argv)
{
    if (argc < 6)
        return 2;
    long workers = strtol(argv[1], NULL, 10);
    long count = strtol(argv[2], NULL, 10);
    ssize_t size = read(open(argv[3], O_RDONLY | O_CLOEXEC), instructions, sizeof instructions);
    char controllers[PATH_MAX];
    bool failed = false;

    MUST(size);
    filter.len = (unsigned short)((size_t)size / sizeof *instructions);
    cgroups = argv[4];
    snprintf(controllers, sizeof controllers, "%s/cgroup.controllers", cgroups);
    cgroup_v2 = access(controllers, F_OK) == 0;
    program = argv + 5;
    glob(SHOWN, GLOB_BRACE | GLOB_MARK, NULL, &shown);

    for (long worker = 0; worker < workers; worker++) {
        pid_t child = fork();

        MUST(child);
        if (child == 0)
            work((count + worker) / workers);
    }
    for (int status; wait(&status) > 0;)
        failed = failed || status != 0;
    return failed;
}
