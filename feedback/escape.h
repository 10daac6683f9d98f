/* Showing text that came from a user or a sandbox, so that it stays text.
 *
 * Control characters, those that reorder or break a line, and bytes that are not UTF-8 become
 * escapes such as \n and \x1b. So does the start of what a CI service would take for a command. */
#ifndef SL_FEEDBACK_ESCAPE_H
#define SL_FEEDBACK_ESCAPE_H

#include "runtime/buffer.h"

/* Append `text`, which may be NULL. Past a few thousand columns it is cut, and ends with "...". */
void sl__escape(struct sl__buffer *out, const char *text);

/* The same within `columns`. Returns how many it may take up: it counts two for all but ASCII. */
size_t sl__escape_within(struct sl__buffer *out, const char *text, size_t columns);

/* Append ` key=value`, unless `value` is NULL. A value that is not one plain word is put in double
 * quotes, with \" and \\ inside. */
void sl__escape_field(struct sl__buffer *out, const char *key, const char *value);

#endif
