/* How the tasks of one runtime share things, and how the host's callbacks wake them. All of it
 * belongs to the loop's thread: from another, go through sl_runtime_post().
 *
 * A wait here returns SL_OK, SL_ETIMEDOUT or SL_ECANCELED. A call that has no need to wait
 * succeeds even after its deadline, and even outside a task. */
#ifndef SANDLOOP_SYNC_H
#define SANDLOOP_SYNC_H

#include <sandloop/error.h>

/** Permits, handed out in the order asked for. */
typedef struct sl_semaphore sl_semaphore;

/** `permits` may be 0. Does not wait. The caller owns *out, and ends it with sl_semaphore_close().
 */
SL_API sl_status sl_semaphore_open(sl_semaphore **out, size_t permits, sl_error *err);

/** No task may be waiting on it. Accepts NULL. Does not wait. Frees `semaphore`. */
SL_API void sl_semaphore_close(sl_semaphore *semaphore);

/** Take a permit: the caller holds one only after SL_OK. Waits if none is free. Keeps nothing. */
SL_API sl_status sl_semaphore_acquire(sl_semaphore *semaphore, sl_deadline deadline);

/**
 * Add a permit, whether or not the caller took one. So a plain callback can wake a task, which runs
 * after the callback has returned. Does not wait. Keeps nothing.
 */
SL_API void sl_semaphore_release(sl_semaphore *semaphore);

/** Bytes from one writing task to one reading task. A full stream makes the writer wait. */
typedef struct sl_stream sl_stream;

/**
 * `capacity` is in bytes; 0 means 64 KiB. Does not wait. The caller owns *out, and ends it with
 * sl_stream_close().
 */
SL_API sl_status sl_stream_open(sl_stream **out, size_t capacity, sl_error *err);

/** No task may be waiting on it. Accepts NULL. Does not wait. Frees `stream`. */
SL_API void sl_stream_close(sl_stream *stream);

/**
 * Put all of `bytes` in the stream; after a failure, some may be in it. SL_ECLOSED once it has been
 * ended. Outside a task it takes all, or else nothing and is SL_EINVAL. Waits while it is full.
 * Copies `bytes`.
 */
SL_API sl_status sl_stream_write(sl_stream *stream, sl_bytes bytes, sl_deadline deadline);

/**
 * Take from 1 to `capacity` bytes; a `capacity` of 0 is SL_EINVAL. *got is 0 when the stream has
 * ended and is empty. Waits while it is empty. Keeps nothing.
 */
SL_API sl_status sl_stream_read(size_t *got, sl_stream *stream, void *buffer, size_t capacity,
                                sl_deadline deadline);

/**
 * Accept no more bytes. The writer calls it to finish, or the reader to turn the writer away.
 * Does not wait. Keeps nothing.
 */
SL_API void sl_stream_end(sl_stream *stream);

#endif
