#include "user.h"

#include "guest/protocol.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool is_id(const char *text)
{
    size_t digits = strspn(text, "0123456789");

    return digits > 0 && !text[digits] && number(text) < UINT32_MAX;
}

/* Service accounts often have a home that is missing, or is not theirs. */
static bool is_usable_home(const char *path, uid_t uid)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == uid;
}

static bool find_group(struct user *user, const char *name)
{
    const struct group *group = is_id(name) ? NULL : getgrnam(name);

    if (!group && !is_id(name))
        return false;
    user->gid = group ? group->gr_gid : (gid_t)number(name);
    user->group_count = 0;
    return true;
}

static void from_account(struct user *out, const struct passwd *account)
{
    out->uid = account->pw_uid;
    out->gid = account->pw_gid;
    snprintf(out->name, sizeof out->name, "%s", account->pw_name);
    if (out->uid == 0 || is_usable_home(account->pw_dir, out->uid))
        snprintf(out->home, sizeof out->home, "%s", account->pw_dir);
    out->group_count = COUNT(out->groups);
    if (getgrouplist(out->name, out->gid, out->groups, &out->group_count) < 0)
        out->group_count = 0;
}

bool find_user(struct user *out, const char *spec)
{
    const char *colon = strchr(spec, ':');
    char name[sizeof out->name];

    snprintf(name, sizeof name, "%.*s", (int)strcspn(spec, ":"), spec);
    *out = (struct user){.name = SL__SANDBOX_USER, .home = SL__SANDBOX_HOME};

    const struct passwd *account = is_id(name) ? getpwuid((uid_t)number(name)) : getpwnam(name);
    bool found = true;
    if (account)
        from_account(out, account);
    else if (strcmp(name, "root") == 0 || strcmp(name, "0") == 0)
        *out = (struct user){.name = "root", .home = "/root"};
    else if (is_id(name))
        out->uid = out->gid = (uid_t)number(name);
    else
        found = false;

    found = found && (!colon || find_group(out, colon + 1));
    errno = found ? 0 : ENOENT;
    return found;
}

/* libc's wrappers would involve the threads of the parent, whose memory this may share. */
bool become_user(const struct user *user)
{
    if (user->uid != 0 && user->uid == geteuid()) /* a provider that has no root to give us */
        return true;
    return syscall(SYS_setgroups, user->group_count, user->groups) == 0 &&
           syscall(SYS_setgid, user->gid) == 0 && syscall(SYS_setuid, user->uid) == 0;
}
