#include "request.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    LARGEST_HEAD = 16 * 1024,
    LARGEST_BODY = 1024 * 1024,
};

static int stop(struct request *request, enum request_state state)
{
    request->state = state;
    return -1;
}

/* llhttp gives each part in as many pieces as it arrived in. What does not fit is left out. */
static void append(char *text, size_t capacity, const char *bytes, size_t size)
{
    size_t used = strlen(text);
    size_t taken = size < capacity - 1 - used ? size : capacity - 1 - used;

    memcpy(text + used, bytes, taken);
    text[used + taken] = '\0';
}

static int on_target(llhttp_t *parser, const char *bytes, size_t size)
{
    struct request *request = parser->data;

    append(request->target, sizeof request->target, bytes, size);
    return 0;
}

static int on_name(llhttp_t *parser, const char *bytes, size_t size)
{
    struct request *request = parser->data;

    append(request->name, sizeof request->name, bytes, size);
    return 0;
}

static int on_name_end(llhttp_t *parser)
{
    struct request *request = parser->data;

    if (strcasecmp(request->name, "Origin") == 0)
        request->from_browser = true;
    request->name[0] = '\0';
    return 0;
}

static int on_head(llhttp_t *parser)
{
    struct request *request = parser->data;

    request->has_head = true;
    return parser->content_length > LARGEST_BODY ? stop(request, REQUEST_BODY_TOO_LARGE) : 0;
}

static int on_body(llhttp_t *parser, const char *bytes, size_t size)
{
    struct request *request = parser->data;
    size_t needed = request->body_size + size;

    if (needed > LARGEST_BODY) /* a chunked body does not state its length */
        return stop(request, REQUEST_BODY_TOO_LARGE);
    if (needed > request->body_capacity) {
        size_t capacity = 2 * needed < LARGEST_BODY ? 2 * needed : LARGEST_BODY;
        char *body = realloc(request->body, capacity);

        if (!body)
            return stop(request, REQUEST_NO_MEMORY);
        request->body = body;
        request->body_capacity = capacity;
    }
    if (size > 0)
        memcpy(request->body + request->body_size, bytes, size);
    request->body_size = needed;
    return 0;
}

static int on_end(llhttp_t *parser)
{
    return stop(parser->data, REQUEST_COMPLETE);
}

void request_init(struct request *request)
{
    static const llhttp_settings_t settings = {
        .on_url = on_target,
        .on_header_field = on_name,
        .on_header_field_complete = on_name_end,
        .on_headers_complete = on_head,
        .on_body = on_body,
        .on_message_complete = on_end,
    };

    *request = (struct request){.state = REQUEST_PARTIAL};
    llhttp_init(&request->parser, HTTP_REQUEST, &settings);
    request->parser.data = request;
}

void request_free(struct request *request)
{
    free(request->body);
}

static void parse(struct request *request, const char *bytes, size_t size)
{
    if (llhttp_execute(&request->parser, bytes, size) != HPE_OK &&
        request->state == REQUEST_PARTIAL)
        request->state = REQUEST_MALFORMED;
}

enum request_state request_feed(struct request *request, const char *bytes, size_t size)
{
    size_t taken = 0;

    if (!request->has_head) {
        size_t room = LARGEST_HEAD - request->head_size;

        taken = size < room ? size : room;
        request->head_size += taken;
        parse(request, bytes, taken);
    }
    if (request->state == REQUEST_PARTIAL && taken < size) {
        if (request->has_head)
            parse(request, bytes + taken, size - taken);
        else
            request->state = REQUEST_HEAD_TOO_LARGE;
    }
    return request->state;
}

bool request_is(const struct request *request, llhttp_method_t method, const char *target)
{
    return request->parser.method == method && strcmp(request->target, target) == 0;
}
