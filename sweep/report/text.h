/* A sandbox's or a user's text, put into other formats so that it stays text. */
#ifndef SL_SWEEP_REPORT_TEXT_H
#define SL_SWEEP_REPORT_TEXT_H

#include "runtime/buffer.h"

/* In the first three, a byte that is not UTF-8 becomes U+FFFD, and a control character other than
 * a tab or a line end becomes an escape such as \x1b. */

/* For an element's content. */
void sl__xml_text(struct sl__buffer *out, sl_bytes text);

/* Append ` name="value"`. */
void sl__xml_attribute(struct sl__buffer *out, const char *name, sl_bytes value);

/* In double quotes, and after an apostrophe if a spreadsheet would take it for a formula. */
void sl__csv_cell(struct sl__buffer *out, sl_bytes text);

/* JSON, for a <script> element, which nothing in it can end. */
void sl__script_json(struct sl__buffer *out, sl_bytes json);

/* How many bytes `text` takes up as a JSON string in a <script> element. */
size_t sl__script_size(sl_bytes text);

#endif
