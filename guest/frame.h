/* Frames: the unit of the guest's channel, of the launcher's requests and of file trees.
 *
 * A frame is a type (1 byte), the payload's size (3), an id (4) and the payload. Numbers are
 * little-endian. Both sides are built together, so none of this is a stored or public format. */
#ifndef SL_GUEST_FRAME_H
#define SL_GUEST_FRAME_H

#include <sandloop/base.h>

enum {
    SL__FRAME_HEADER = 8,
    SL__FRAME_PAYLOAD = 64 * 1024, /* at most */
};

struct sl__frame {
    uint8_t type;
    uint32_t id;
    sl_bytes payload;
};

/* Set `held` to 0 to start. The rest need not be initialised, and is touched only as needed. */
struct sl__frame_parser {
    size_t held;
    char partial[SL__FRAME_HEADER + SL__FRAME_PAYLOAD];
};

enum sl__parsed {
    SL__PARSED_MORE, /* the input is used up */
    SL__PARSED_ONE,
    SL__PARSED_BAD,
};

/* Take the next frame off the front of `input`. Its payload lasts until the next call. */
enum sl__parsed sl__frame_parse(struct sl__frame *out, struct sl__frame_parser *parser,
                                sl_bytes *input);

void sl__frame_header(char out[SL__FRAME_HEADER], uint8_t type, uint32_t id, size_t size);

void sl__store_le(char *out, uint64_t value, size_t width);
uint64_t sl__load_le(const char *in, size_t width);

/* Some payloads are a run of fields: a tag (1 byte), text, and a NUL. Takes the next one off
 * `fields`, and returns its tag, or 0 where no whole field is left. */
char sl__field_next(const char **text, sl_bytes *fields);

#endif
