/* Base64 with padding, over mbedTLS. Both append to `out`, and return a bare status. */
#ifndef SL_FORMATS_BASE64_H
#define SL_FORMATS_BASE64_H

#include "runtime/buffer.h"

sl_status sl__base64_encode(struct sl__buffer *out, sl_bytes bytes);

/* Line breaks are skipped. Text that is not base64 is SL_EINVAL. */
sl_status sl__base64_decode(struct sl__buffer *out, sl_bytes text);

#endif
