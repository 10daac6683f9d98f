#include "tape.h"

#include <stdlib.h>
#include <string.h>

/* Where each field of a header starts. */
enum {
    AT_SIZE = 1,
    AT_OFFSET = 5,
    AT_RECEIVED = 13
};

static size_t least(uint64_t a, uint64_t b)
{
    return (size_t)(a < b ? a : b);
}

void sl__tape_free(struct sl__tape *tape)
{
    free(tape->kept);
    tape->kept = NULL;
    tape->first = tape->capacity = 0;
}

/* Half of the new space is left free, so that each byte is moved only a few times. */
static bool make_room(struct sl__tape *tape, size_t held, size_t more)
{
    char *room = malloc(2 * held + more);

    if (!room)
        return false;
    if (held > 0)
        memcpy(room, tape->kept + tape->first, held);
    sl__tape_free(tape);
    tape->kept = room;
    tape->capacity = 2 * held + more;
    return true;
}

bool sl__tape_append(struct sl__tape *tape, sl_bytes bytes)
{
    size_t held = (size_t)(tape->appended - tape->acknowledged);

    if (bytes.size == 0)
        return true;
    if (bytes.size > SL__TAPE_MOST_KEPT - held ||
        (bytes.size > tape->capacity - tape->first - held && !make_room(tape, held, bytes.size)))
        return false;
    memcpy(tape->kept + tape->first + held, bytes.data, bytes.size);
    tape->appended += bytes.size;
    return true;
}

sl_bytes sl__tape_take(char header[SL__TAPE_HEADER], struct sl__tape *tape, size_t most,
                       bool closed)
{
    size_t size = least(tape->appended - tape->sent, most);
    sl_bytes payload = {size ? tape->kept + tape->first + (tape->sent - tape->acknowledged) : "",
                        size};

    header[0] = closed && tape->sent + size == tape->appended ? SL__TAPE_END : SL__TAPE_MORE;
    sl__store_le(header + AT_SIZE, size, 4);
    sl__store_le(header + AT_OFFSET, tape->sent, 8);
    sl__store_le(header + AT_RECEIVED, tape->received, 8);
    tape->sent += size;
    return payload;
}

void sl__tape_rewind(struct sl__tape *tape)
{
    tape->sent = tape->acknowledged;
}

void sl__tape_reconnect(struct sl__tape *tape)
{
    sl__tape_rewind(tape);
    tape->greeted = false;
    tape->header_size = 0;
    tape->left = 0;
}

bool sl__tape_acknowledge(struct sl__tape *tape, uint64_t offset)
{
    if (offset > tape->appended)
        return false;
    if (offset <= tape->acknowledged)
        return true;
    tape->first += (size_t)(offset - tape->acknowledged);
    tape->acknowledged = offset;
    if (tape->sent < offset)
        tape->sent = offset;
    if (offset == tape->appended) /* thousands of quiet streams then hold no memory */
        sl__tape_free(tape);
    return true;
}

static sl_bytes take_input(sl_bytes *input, uint64_t most)
{
    sl_bytes taken = {input->data, least(input->size, most)};

    input->data += taken.size;
    input->size -= taken.size;
    return taken;
}

static bool begin_record(struct sl__tape *tape)
{
    const char *header = tape->header;

    if (header[0] == SL__TAPE_LOST) {
        tape->ended = true;
        return true;
    }
    tape->at = sl__load_le(header + AT_OFFSET, 8);
    if ((header[0] != SL__TAPE_MORE && header[0] != SL__TAPE_END) || tape->at > tape->received ||
        !sl__tape_acknowledge(tape, sl__load_le(header + AT_RECEIVED, 8)))
        return false;
    tape->left = sl__load_le(header + AT_SIZE, 4);
    tape->greeted = true;
    return true;
}

static sl_bytes read_payload(struct sl__tape *tape, sl_bytes *input)
{
    sl_bytes piece = take_input(input, tape->left);
    uint64_t repeated = tape->received - tape->at;

    tape->at += piece.size;
    tape->left -= piece.size;
    take_input(&piece, repeated);
    tape->received += piece.size;
    if (tape->left == 0) {
        tape->ended |= tape->header[0] == SL__TAPE_END;
        tape->header_size = 0;
    }
    return piece;
}

enum sl__parsed sl__tape_read(sl_bytes *out, struct sl__tape *tape, sl_bytes *input)
{
    while (input->size > 0 && !tape->ended) {
        if (tape->left == 0) {
            sl_bytes piece = take_input(input, SL__TAPE_HEADER - tape->header_size);

            memcpy(tape->header + tape->header_size, piece.data, piece.size);
            tape->header_size += piece.size;
            if (tape->header_size < SL__TAPE_HEADER)
                break;
            if (!begin_record(tape))
                return SL__PARSED_BAD;
        }
        *out = read_payload(tape, input);
        if (out->size > 0)
            return SL__PARSED_ONE;
    }
    take_input(input, input->size);
    return SL__PARSED_MORE;
}
