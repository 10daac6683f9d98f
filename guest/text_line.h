/* Bytes as lines of ASCII, for a way in or out that carries only text. Nothing here does I/O.
 *
 * A line is "@", and then in base64 a checksum (4 bytes) and the payload. The checksum covers the
 * line's number too, so a line that is damaged, cut, lost or repeated is never taken for data. */
#ifndef SL_GUEST_TEXT_LINE_H
#define SL_GUEST_TEXT_LINE_H

#include <sandloop/base.h>

#define SL__TEXT_LINE_MARK '@'

/* The room that a line takes, with its newline. */
#define SL__TEXT_LINE_SIZE(payload_size) (((size_t)(payload_size) + 6) / 3 * 4 + 2)

/* Fills SL__TEXT_LINE_SIZE(payload.size) bytes. */
void sl__text_line_write(char *out, sl_bytes payload, uint32_t number);

/* `line` has no newline. `room` takes line.size bytes, and may be the line itself. *out points into
 * it. False unless it is a whole line with that number. */
bool sl__text_line_read(sl_bytes *out, char *room, sl_bytes line, uint32_t number);

#endif
