/* At exit libuv joins the threads of its pool. A child of fork() does not have them, and crashes.
 */
#ifndef SL_PYTHON_FORKED_EXIT_H
#define SL_PYTHON_FORKED_EXIT_H

/* Make exit() safe in the children of this process. Any thread may call it, and any number of
 * times. */
void guard_forked_exit(void);

#endif
