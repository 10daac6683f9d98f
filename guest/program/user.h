/* The users of a container, whose guest is root and whose commands mostly are not. */
#ifndef GUEST_USER_H
#define GUEST_USER_H

#include "system.h"

struct user {
    uid_t uid;
    gid_t gid;
    gid_t groups[64];
    int group_count;
    char name[256];
    char home[1024];
};

/* `spec` is USER[:GROUP], by name or number. A number need not be in /etc/passwd. */
bool find_user(struct user *out, const char *spec);

/* Safe after vfork(). */
bool become_user(const struct user *user);

#endif
