#include "providers/local/system.h"

#include "runtime/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

static bool file_has(const char *folder, const char *name, const char *wanted)
{
    char path[PATH_MAX];
    char text[256] = "";

    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    bool read = fgets(text, sizeof text, file) != NULL;
    fclose(file);
    return read && strstr(text, wanted);
}

/* The version of a cgroup whose children we can make and give a memory limit, or 0. */
static int usable_version(const char *cgroup)
{
    if (access(cgroup, W_OK) != 0)
        return 0;
    if (file_has(cgroup, "cgroup.subtree_control", "memory"))
        return 2;
    return file_has(cgroup, "memory.limit_in_bytes", "\n") ? 1 : 0;
}

/* Only our own: under any other, sandboxes would escape the limits that were put on us. */
static void find_own_cgroup(struct sl__system *system)
{
    FILE *file = fopen("/proc/self/cgroup", "re");
    char line[1024];

    while (file && !system->cgroup_version && fgets(line, sizeof line, file)) {
        const char *version_1 = strstr(line, ":memory:");

        line[strcspn(line, "\n")] = '\0';
        if (!version_1 && strncmp(line, "0::", 3) != 0)
            continue;
        snprintf(system->cgroup, sizeof system->cgroup, "/sys/fs/cgroup%s%s",
                 version_1 ? "/memory" : "", version_1 ? version_1 + strlen(":memory:") : line + 3);
        system->cgroup_version = usable_version(system->cgroup);
    }
    if (file)
        fclose(file);
}

sl_status sl__system_probe(struct sl__system *out, const char *cgroup, sl_error *err)
{
    struct utsname names;

    *out = (struct sl__system){0};
    uname(&names);
    snprintf(out->kernel, sizeof out->kernel, "%s", names.release);
    /* Before that, the process limit counted all of the user's processes. */
    if (strverscmp(names.release, "5.14") < 0) {
        sl_fail(err, SL_EPROVIDER_VERSION, "it needs Linux 5.14, and this is %s", names.release);
        sl__error_suggest(err, "Upgrade the kernel, or choose another provider.");
        return SL_EPROVIDER_VERSION;
    }

    if (sl__same(cgroup, "auto")) {
        find_own_cgroup(out);
    } else if (!sl__same(cgroup, "off")) {
        snprintf(out->cgroup, sizeof out->cgroup, "%s", cgroup);
        out->cgroup_version = *cgroup == '/' ? usable_version(out->cgroup) : 0;
        if (!out->cgroup_version)
            return sl_fail(err, SL_EPROVIDER_CONFIG,
                           "cgroup must be auto, off, or the path of a writable cgroup whose "
                           "children have the memory controller; %s is not",
                           cgroup);
    }
    return SL_OK;
}

void sl__suggest_namespace_fix(sl_error *err)
{
    bool is_root = geteuid() == 0;
    const char *fix =
        "A container's seccomp profile or masked /proc is the usual cause: run it with "
        "--security-opt seccomp=unconfined --security-opt apparmor=unconfined "
        "--security-opt systempaths=unconfined. Otherwise raise the user.max_*_namespaces "
        "sysctls. See docs/local.md.";
    char limit[32] = "";
    FILE *file = fopen("/proc/sys/user/max_user_namespaces", "re");

    if (file && fgets(limit, sizeof limit, file) && sl__same(limit, "0\n"))
        fix = "Allow them: sudo sysctl -w user.max_user_namespaces=65536";
    else if (!is_root && file_has("/proc/sys/kernel", "unprivileged_userns_clone", "0"))
        fix = "Allow them: sudo sysctl -w kernel.unprivileged_userns_clone=1";
    else if (!is_root && file_has("/proc/sys/kernel", "apparmor_restrict_unprivileged_userns", "1"))
        fix = "AppArmor restricts them. Install this build's launcher and its profile, as the .deb "
              "does (see docs/local.md), or lift the restriction: sudo sysctl -w "
              "kernel.apparmor_restrict_unprivileged_userns=0";
    if (file)
        fclose(file);
    sl__error_wrap(err, "this system forbids user namespaces");
    sl__error_suggest(err, "%s", fix);
}
