/* The shell that stands in for the guest under `exec: engine`. Values reach it only as arguments.
 */
#include "providers/docker/engine_mode.h"

/* From $user to $uid, $gid, $login and $home. $uid is empty if there is no such user. */
#define LOOK_UP_USER                                                                               \
    "name=${user%%:*} group=${user#*:} uid= login=" SL__SANDBOX_USER " home=" SL__SANDBOX_HOME     \
    "\n"                                                                                           \
    "case $name in\n"                                                                              \
    "root|0) uid=0 gid=0 login=root home=/root ;;\n"                                               \
    "*[!0-9]*) ;;\n"                                                                               \
    "*) uid=$name gid=$name ;;\n"                                                                  \
    "esac\n"                                                                                       \
    "[ ! -r /etc/passwd ] || while IFS=: read -r n _ u g _ h _; do\n"                              \
    "    [ \"$n\" = \"$name\" ] || [ \"$u\" = \"$name\" ] || continue\n"                           \
    "    login=$n uid=$u gid=$g\n"                                                                 \
    "    case $h in /home/*|/root) ;; *) [ \"$(stat -L -c %u \"$h\" 2>&-)\" = $u ] || h= ;; "      \
    "esac\n"                                                                                       \
    "    [ ! -d \"$h\" ] || home=$h\n"                                                             \
    "    break\n"                                                                                  \
    "done </etc/passwd\n"                                                                          \
    "case $user in\n"                                                                              \
    "*:*[!0-9]*) gid=$(grep \"^$group:\" /etc/group) || uid=; gid=${gid#*:*:}; gid=${gid%:*} ;;\n" \
    "*:*) gid=$group ;;\n"                                                                         \
    "esac\n"

#define PRINT_USER "echo \"user:$uid:$gid:$login:$home\""

/* $1 is a user. */
const char sl__script_find_user[] = "user=$1\n" LOOK_UP_USER PRINT_USER;

/* $1 is the user, $2 the workdir and $3 the seconds to live. With $4, a workdir that exists keeps
 * its owner. It ends when its stdin does, which it copies to the container's log. Waiting, the
 * shell reaps orphans. */
const char sl__script_first_process[] =
    "user=$1\n" LOOK_UP_USER "[ -d /tmp ] || { mkdir /tmp && chmod 1777 /tmp; }\n"
    "[ -s /etc/hosts ] || printf '" SL__SANDBOX_HOSTS "' 2>/dev/null >/etc/hosts\n"
    "[ \"$4\" ] && [ -d \"$2\" ] && workdir=/ || workdir=$2\n"
    "[ -z \"$uid\" ] || for folder in \"$home\" \"$workdir\"; do\n"
    "    [ -d \"$folder\" ] || mkdir -p \"$folder\" || exit\n"
    "    [ \"$folder\" -ef / ] || [ -k \"$folder\" ] || [ ! -O \"$folder\" ] ||\n"
    "        [ \"$(stat -c %d \"$folder/\")\" != \"$(stat -c %d /)\" ] || chown \"$uid:$gid\" "
    "\"$folder\"\n"
    "done\n"
    "trap exit USR1\n"
    "{ sleep \"$3\" && kill -USR1 1; } &\n"
    "exec 3<&0\n" PRINT_USER " >&2\n"
    "exec 2>/dev/null\n"
    "while cat <&3 & wait $!; [ $? -gt 128 ]; do :; done\n";

/* $1 is the folder, $2 is 1 to merge the streams or else 2, and $3 is the token of closing_mark.h;
 * the rest is the command. The first line of stdout is ours: the shell's pid, which is also the
 * session's id, or why there is none. The shell's own stderr is closed to its "Killed".
 * It outlasts its stdin, since Podman drops the output that is on its way when a write there fails.
 */
const char sl__script_launch[] =
    "cd \"$1\" 2>/dev/null || { [ -d \"$1\" ] && echo cwd-denied || echo cwd-missing; exit; }\n"
    "unset OLDPWD\n"
    "case $4 in\n"
    "*/*) [ -e \"$4\" ] || { echo missing; exit; }\n"
    "     [ -f \"$4\" ] && [ -x \"$4\" ] || { echo denied; exit; } ;;\n"
    "*) command -v -- \"$4\" >/dev/null || { echo missing; exit; } ;;\n"
    "esac\n"
    "echo $$\n"
    "exec 3>&2 4>&\"$2\" 2>/dev/null\n"
    "(shift 3; exec \"$@\" 2>&4 3>&- 4>&-)\n"
    "set -- \"$3\" $?\n"
    "printf '\\376%s%03d' \"$@\"\n"
    "printf '\\376%s%03d' \"$@\" >&3\n"
    "cat >/dev/null\n"
    "exit \"$2\"\n";

/* $1 is the command's pid, and $2 a mark in its environment. It kills whatever has the mark, or has
 * a doomed parent or session leader. All are stopped first, so that none can fork away. */
const char sl__script_kill[] =
    "doomed=\" $1 \" mark=$2 more=1\n"
    "exec 2>/dev/null\n"
    "kill -STOP $doomed\n"
    "while [ \"$more\" ]; do\n"
    "    more= marked=$(grep -l \"$mark\" /proc/[0-9]*/environ)\n"
    "    for folder in /proc/[0-9]*; do\n"
    "        pid=${folder#/proc/}\n"
    "        case $doomed in *\" $pid \"*) continue ;; esac\n"
    "        read -r stat <\"$folder/stat\" || continue\n"
    "        set -- ${stat##*) }\n"
    "        case $marked in *\"$folder/\"*) ;; *)\n"
    "            case $doomed in *\" $2 \"*|*\" $4 \"*) ;; *) continue ;; esac\n"
    "        esac\n"
    "        kill -STOP \"$pid\"\n"
    "        doomed=\"$doomed$pid \" more=1\n"
    "    done\n"
    "done\n"
    "kill -KILL $doomed\n"
    "exit 0\n";

const char sl__script_count_oom_kills[] =
    "cat /sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control 2>/dev/null\n"
    "exit 0\n";

/* The archive calls act as root and follow no final link, so this looks at $1 as the user would.
 * It finds the longest part of the path that exists. It prints, each with a NUL, what that is, the
 * user's rights to it and the rest of the path; and then, a line each, its mode and real path. */
const char sl__script_resolve[] =
    "path=$1 rest=\n"
    "while [ ! -e \"$path\" ]; do\n"
    "    rest=${path##*/}${rest:+/$rest} path=${path%/*}\n"
    "    path=${path:-/}\n"
    "done\n"
    "kind=other rights=-\n"
    "[ ! -f \"$path\" ] || kind=file\n"
    "[ ! -d \"$path\" ] || { [ -x \"$path\" ] && kind=folder || kind=locked; }\n"
    "[ ! -r \"$path\" ] || rights=${rights}r\n"
    "[ ! -w \"$path\" ] || rights=${rights}w\n"
    "printf '%s\\0' \"$kind\" \"$rights\" \"$rest\"\n"
    "stat -L -c '%a' \"$path\" && readlink -f \"$path\"\n";

const char sl__script_remove[] = "[ -e \"$1\" ] || [ -L \"$1\" ] || exit 0\n"
                                 "rm -rf \"$1\" 2>/dev/null && exit\n"
                                 "[ -L \"$1\" ] || chmod -R u+rwx \"$1\" 2>/dev/null\n"
                                 "rm -rf \"$1\"\n";

/* Runs its arguments, a shell and a script among them, with those after the fourth unescaped. */
const char sl__script_unescape[] =
    "skip=4\n"
    "for arg; do\n"
    "    [ $((skip -= 1)) -ge 0 ] || { arg=$(printf %b. \"$arg\"); arg=${arg%.}; }\n"
    "    shift\n"
    "    set -- \"$@\" \"$arg\"\n"
    "done\n"
    "exec \"$@\"\n";
