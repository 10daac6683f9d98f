/* How the tasks of one runtime share things. Waits here return SL_OK, SL_ETIMEDOUT or
 * SL_ECANCELED. Close an object only when no task waits on it; closing accepts NULL. */
#ifndef SANDLOOP_SYNC_H
#define SANDLOOP_SYNC_H

#include <sandloop/error.h>

/** Permits, handed out in the order asked for. */
typedef struct sl_semaphore sl_semaphore;

SL_API sl_status sl_semaphore_open(sl_semaphore **out, size_t permits, sl_error *err);
SL_API void sl_semaphore_close(sl_semaphore *semaphore);

/** Waits for a permit. The caller holds one only after SL_OK. */
SL_API sl_status sl_semaphore_acquire(sl_semaphore *semaphore, sl_deadline deadline);
SL_API void sl_semaphore_release(sl_semaphore *semaphore);

/** Bytes from one writing task to one reading task. A full stream makes the writer wait. */
typedef struct sl_stream sl_stream;

/** `capacity` is in bytes; 0 means 64 KiB. */
SL_API sl_status sl_stream_open(sl_stream **out, size_t capacity, sl_error *err);
SL_API void sl_stream_close(sl_stream *stream);

/** Waits until all of `bytes` is in the stream. Returns SL_ECLOSED once it has been ended. */
SL_API sl_status sl_stream_write(sl_stream *stream, sl_bytes bytes, sl_deadline deadline);

/** Waits for at least one byte. *got is 0 when the stream has ended and is empty. */
SL_API sl_status sl_stream_read(size_t *got, sl_stream *stream, void *buffer, size_t capacity,
                                sl_deadline deadline);

/** Accept no more bytes. The writer calls it to finish, or the reader to turn the writer away. */
SL_API void sl_stream_end(sl_stream *stream);

#endif
