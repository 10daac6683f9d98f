/* At exit libuv joins its pool's threads. A child of fork() does not have them, and crashes. */
#ifndef SL_PYTHON_FORKED_EXIT_H
#define SL_PYTHON_FORKED_EXIT_H

/* Make exit() safe in the children of this process. It may be called more than once. */
void guard_forked_exit(void);

#endif
