/* Cuts a JSON-lines body into its lines, wherever its pieces begin and end. It does no I/O.
 *
 * A line ends with LF or CRLF, which it does not include. Empty lines are skipped. */
#ifndef SL_NET_LINES_H
#define SL_NET_LINES_H

#include "runtime/buffer.h"

/* Set `limit`, and zero the rest. */
struct sl__json_lines {
    size_t limit; /* the longest line, counting a CR at its end; 0 means 1 MiB */
    struct sl__buffer partial;
    bool handed_out; /* `partial` holds the previous line */
};

/* Take the next line from the front of *input. *line is empty once *input is used up; otherwise it
 * is borrowed from *input or `lines` until the next call. SL_ELIMIT and SL_ENOMEM are final. */
sl_status sl__json_lines_next(sl_bytes *line, struct sl__json_lines *lines, sl_bytes *input);

/* At the end of the body: a last line that had no newline, or nothing. */
sl_bytes sl__json_lines_rest(const struct sl__json_lines *lines);

void sl__json_lines_free(struct sl__json_lines *lines);

#endif
