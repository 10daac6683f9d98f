/* A JSON object for people to read: indented keys, and long texts as blocks. */
#ifndef SL_CLI_OUTLINE_H
#define SL_CLI_OUTLINE_H

#include "runtime/buffer.h"

/* Replace the JSON in `text`, which starts with its format, with an outline of the rest. All text
 * in that is escaped. */
sl_status sl__outline(struct sl__buffer *text, sl_error *err);

#endif
