/* One HTTP request, gathered from the bytes of a connection. There is no I/O here. */
#ifndef GRADER_REQUEST_H
#define GRADER_REQUEST_H

#include <llhttp.h>
#include <stdbool.h>
#include <stddef.h>

enum request_state {
    REQUEST_PARTIAL,
    REQUEST_COMPLETE,
    REQUEST_MALFORMED,
    REQUEST_HEAD_TOO_LARGE, /* past 16 KiB */
    REQUEST_BODY_TOO_LARGE, /* past 1 MiB */
    REQUEST_NO_MEMORY,
};

struct request {
    llhttp_t parser;
    enum request_state state;
    bool has_head;
    size_t head_size;
    char target[32];   /* cut, if it is longer than any that is served */
    char name[8];      /* of the header that is being read, cut likewise */
    bool from_browser; /* any page that the user opens can post to loopback */
    char *body;
    size_t body_size;
    size_t body_capacity;
};

void request_init(struct request *request);
void request_free(struct request *request);

/* Call it for as long as it returns REQUEST_PARTIAL. What follows the request is ignored. */
enum request_state request_feed(struct request *request, const char *bytes, size_t size);

bool request_is(const struct request *request, llhttp_method_t method, const char *target);

#endif
