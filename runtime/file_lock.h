/* Letting go of a locked file. */
#ifndef SL_RUNTIME_FILE_LOCK_H
#define SL_RUNTIME_FILE_LOCK_H

/* Close `fd`, and end its flock() or F_OFD_SETLK lock. close() alone would leave the lock to any
 * fork of the host, which has a copy of the descriptor. Accepts -1. */
void sl__unlock_and_close(int fd);

#endif
