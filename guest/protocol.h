/* What the host, the launcher and the guest say to each other, in the frames of frame.h.
 *
 * The host sends SETUP and gets READY or REFUSED. After that, each command has an id that the
 * host chooses. Either side may have SL__WINDOW bytes of one command's data unacknowledged, so a
 * slow reader holds back that command alone. */
#ifndef SL_GUEST_PROTOCOL_H
#define SL_GUEST_PROTOCOL_H

enum {
    SL__WINDOW = 512 * 1024,
    /* What a pipe holds when its command ends is sent at once, window or not, up to this. */
    SL__LAST_OUTPUT = 4 * 1024 * 1024,
    SL__COMMAND_SIZE = 8 * 1024 * 1024, /* of all its fields together */
    SL__MOST_TUNNELS = 64,
    SL__TUNNEL_WINDOW = 128 * 1024,
};

enum sl__message {
    /* Host to guest. */
    SL__SETUP = 1, /* enum sl__setup_field */
    SL__DESCRIBE,  /* a piece of a command's fields: enum sl__command_field */
    SL__START,
    SL__STDIN,
    SL__STDIN_END,
    SL__KILL,
    SL__RENEW,  /* start the time to live again */
    SL__RESIZE, /* a terminal's columns (2) and rows (2) */

    /* Either way. */
    SL__ACKNOWLEDGE, /* a count of bytes (4) */

    /* Guest to host. */
    SL__READY,
    SL__REFUSED, /* enum sl__refusal (1), errno (4), what was being done */
    SL__STDOUT,
    SL__STDERR,
    SL__ENDED,   /* enum sl__guest_ending (1), its number (4), microseconds (8), cpu_wait_us (8) */
    SL__EXPIRED, /* the time to live is over */

    /* A tunnel is a connection to the guest's proxy port. Its id is one of SL__MOST_TUNNELS places,
     * which the guest takes with OPEN and the host gives back with CLOSE, its last word. */
    SL__TUNNEL_OPEN,
    SL__TUNNEL_DATA,        /* either way, up to SL__TUNNEL_WINDOW unacknowledged */
    SL__TUNNEL_ACKNOWLEDGE, /* either way: a count of bytes (4) */
    SL__TUNNEL_END,         /* either way: no more data */
    SL__TUNNEL_CLOSE,       /* from the guest, it asks for one: the connection has broken */

    /* Host to launcher. A packet is FILTER and LAUNCH with the guest's socket, or ADOPT alone. */
    SL__FILTER, /* a seccomp program */
    SL__LAUNCH, /* enum sl__launch_field */
    SL__ADOPT,  /* a folder's path and a NUL: remove it on the way out */
};

static inline int sl__is_about_tunnel(unsigned message)
{
    return message >= SL__TUNNEL_OPEN && message <= SL__TUNNEL_CLOSE;
}

enum {
    SL__REFUSED_HEAD = 5,
    SL__ENDED_SIZE = 21,
    SL__ENDED_WARM = 1 << 16, /* added to the number of a command that was the parent's fork */
};

enum sl__refusal {
    SL__REFUSED_SYSTEM = 1,
    SL__REFUSED_NAMESPACES,
    SL__REFUSED_OPTION, /* a mount, the rootfs, the workdir or the user */
};

enum sl__guest_ending {
    SL__GUEST_EXITED = 1, /* its number is the exit code */
    SL__GUEST_SIGNALLED,  /* the signal */
    SL__GUEST_KILLED,     /* by KILL */
    SL__GUEST_CPU_TIME,
    SL__GUEST_OUT_OF_MEMORY,
    SL__GUEST_TIMED_OUT,
    SL__GUEST_IDLE,
    SL__GUEST_NO_PROGRAM, /* this and the rest did not start; their number is an errno */
    SL__GUEST_NO_CWD,
    SL__GUEST_NO_USER,
    SL__GUEST_NO_TERMINAL,
    SL__GUEST_NO_RESOURCES,
};

/* Numbers in fields are decimal, and flags are empty. */
enum sl__setup_field {
    SL__SETUP_WORKDIR = 'w',
    SL__SETUP_SPARE_WORKDIR = 's', /* one that exists keeps its owner */
    SL__SETUP_ENV = 'e',
    SL__SETUP_USER = 'u', /* the default user; without it, the guest never changes user */
    SL__SETUP_TTL_MS = 't',
    SL__SETUP_PROCESSES = 'p',
    SL__SETUP_SAMPLED_MEMORY = 'm', /* a limit for the guest to enforce, where no cgroup does */
    /* The warm parent's interpreter and options, its variables, and what it imports. */
    SL__SETUP_WARM_ARG = 'A',
    SL__SETUP_WARM_ENV = 'E',
    SL__SETUP_PRELOAD = 'I',
};

enum sl__command_field {
    SL__COMMAND_ARG = 'a',
    SL__COMMAND_ENV = 'e',
    SL__COMMAND_CWD = 'c',
    SL__COMMAND_USER = 'u',
    SL__COMMAND_MERGE = 'm',
    SL__COMMAND_CPU_MS = 't',
    SL__COMMAND_TERMINAL = 'y', /* its size: columns + 65536 * rows */
    /* Clocks for the guest to keep, where the way to the host is too long or unsure. */
    SL__COMMAND_TIMEOUT_MS = 'T',
    SL__COMMAND_IDLE_MS = 'I',
    /* In place of a program, with a path for its one argument. It exits with 0 or an errno, and
     * names on stderr the entry that failed. */
    SL__COMMAND_PUT = 'P', /* unpack the tree on stdin */
    SL__COMMAND_GET = 'G', /* pack a tree to stdout; an enum sl__tree_depth */
    SL__COMMAND_REMOVE = 'R',
    /* In place of a program: a chore that the guest does itself. It exits with 0 or an errno. */
    SL__COMMAND_KILL_ALL = 'K',
    SL__COMMAND_OPEN_PROXY = 'X', /* listen for tunnels; the NO_PROXY of later commands */
};

enum sl__launch_field {
    SL__LAUNCH_UNISOLATED = 'h', /* a folder to make, and remove afterwards; no namespaces */
    SL__LAUNCH_AS_ROOT = 'r',
    SL__LAUNCH_NETWORK = 'n',
    SL__LAUNCH_DISK = 'd',
    SL__LAUNCH_MEMORY = 'm',
    SL__LAUNCH_CGROUP_V1 = '1', /* a cgroup to make, and remove afterwards */
    SL__LAUNCH_CGROUP_V2 = '2',
    SL__LAUNCH_ROOTFS = 'f',
    SL__LAUNCH_WORKDIR = 'k',
    SL__LAUNCH_SOURCE = 's', /* one of the next two follows it */
    SL__LAUNCH_TARGET = 't',
    SL__LAUNCH_WRITABLE_TARGET = 'w',
    SL__LAUNCH_PARENT = 'P',   /* a number: it is to hold the warm parent of that number */
    SL__LAUNCH_CHILD_OF = 'C', /* it is to be nested in that parent's sandbox */
};

enum {
    SL__MOST_MOUNTS = 64,
    SL__OWN_PROCESSES = 2, /* the guest and a command's keeper count against a process limit too */
};

/* The exit status of a pod's first process that could still reach the cluster. */
#define SL__NOT_ISOLATED 77

/* The user of a local sandbox that is not root, and of a container whose image names none. */
#define SL__SANDBOX_USER "sandbox"
#define SL__SANDBOX_HOME "/home/sandbox"
#define SL__SANDBOX_ID 1000
#define SL__SANDBOX_HOSTS "127.0.0.1 localhost sandbox\n::1 localhost\n"
#define SL__SANDBOX_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

#endif
