/* Clearing a sandbox of what its commands left running. */
#include "runtime/error.h"
#include "sandbox/handles.h"

/* It spares its own session and that of PID 1. All are stopped first, so that none can fork away.
 * A process's name may hold line breaks, so only the last line of its `stat` can be trusted. */
static const char kill_script[] =
    "exec 2>/dev/null\n"
    "look() {\n"
    "    stat=\n"
    "    while read -r line; do stat=$line; done <\"/proc/$1/stat\"\n"
    "    set -- ${stat##*) }\n"
    "    state=$1 session=$4 threads=${18}\n"
    "    [ \"$stat\" ]\n"
    "}\n"
    "look 1 && first=$session && look $$ && own=$session && [ $own != $first ] || exit\n"
    "kill -STOP -1\n"
    "alive=1\n"
    "while [ \"$alive\" ]; do\n"
    "    alive=\n"
    "    for folder in /proc/[0-9]*; do\n"
    "        look \"${folder#/proc/}\" || continue\n"
    "        case $session in \"$first\"|\"$own\") continue ;; esac\n"
    "        kill -KILL \"${folder#/proc/}\"\n"
    "        [ \"$state$threads\" = Z1 ] || alive=1\n"
    "    done\n"
    "done\n"
    "kill -CONT -1\n"
    "exit 0\n";

static sl_status kill_by_shell(sl_sandbox *box, sl_deadline deadline, sl_error *err)
{
    sl_deadline now = sl_now();
    sl_exec_opts opts = {
        .size = sizeof opts,
        .shell = kill_script,
        .cwd = "/",
        .user = sl_sandbox_capabilities(box) & SL_CAN_USERS ? "root" : NULL,
        .timeout_ms = deadline > now ? deadline - now : 1,
        .check = true,
    };

    if (box->box->has_own_processes)
        return sl__exec_unlisted(NULL, box, &opts, err);
    return sl_fail(err, SL_EUNSUPPORTED, "this sandbox cannot tell them from other processes");
}

sl_status sl_sandbox_kill_all(sl_sandbox *box, sl_deadline deadline, sl_error *err)
{
    if (sl__require_box(box, err) != SL_OK)
        return SL_EINVAL;

    const struct sl__box *inner = box->box;
    sl_deadline latest = sl_after_ms(box->order.opts.cleanup_ms);
    sl_error failure;
    sl_status rc = sl__require_capability(box, 0, &failure);

    deadline = SL_MIN(deadline, latest);
    box->uses++;
    if (rc == SL_OK)
        rc = inner->ops->kill_all ? inner->ops->kill_all(inner->self, deadline, &failure)
                                  : kill_by_shell(box, deadline, &failure);
    box->uses--;
    if (rc == SL_OK)
        return SL_OK;
    sl__error_wrap(&failure, "kill the sandbox's processes");
    return sl__error_copy(err, &failure);
}
