/* Telling UTF-8 from other bytes. */
#ifndef SL_FORMATS_UTF8_H
#define SL_FORMATS_UTF8_H

#include "runtime/util.h"

#define SL_BYTE_ORDER_MARK "\xEF\xBB\xBF"

/* The size of the well-formed character that `bytes` starts with, or 0. */
size_t sl__utf8_character(sl_bytes bytes);

/* How many of the first bytes are well-formed: all of them, if it is text. */
size_t sl__utf8_span(sl_bytes bytes);

/* At most `size` of the first bytes, without cutting a character in two. */
sl_bytes sl__utf8_head(sl_bytes bytes, size_t size);

/* The same for the last bytes. */
sl_bytes sl__utf8_tail(sl_bytes bytes, size_t size);

#endif
