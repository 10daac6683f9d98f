/* The values that go to a cloud and come from it. Nothing here waits. */
#ifndef SL_PROVIDERS_CLOUD_VALUES_H
#define SL_PROVIDERS_CLOUD_VALUES_H

#include "providers/json_reply.h"

#include <sandloop/sandbox.h>

#define SL__CLOUD_NAME_PREFIX "sandloop-"

struct sl__cloud_id {
    char text[80];
};

struct sl__cloud_words {
    char text[160];
};

/* Refuse what no cloud can do. */
sl_status sl__cloud_check(const sl_sandbox_opts *opts, sl_error *err);

/* Fail unless the cloud reports the size that was asked for. To ask for 0 accepts any. */
sl_status sl__cloud_verify(const char *what, uint64_t asked, const char *reported, sl_error *err);

/* The name of the sandbox that has this token. */
struct sl__cloud_id sl__cloud_name(const char *token);

/* Whether it fits in an id, and can go into a path or a query as it is. */
bool sl__cloud_is_id(const char *text);

/* Copy a member of a reply, which must be such an id. */
sl_status sl__cloud_take_id(struct sl__cloud_id *out, const struct sl__value *object,
                            const char *key, sl_error *err);

/* Fail for a reply that lacks this. */
sl_status sl__cloud_malformed(sl_error *err, const char *what);

/* An address or a range in CIDR form. It is empty for a domain. */
struct sl__cloud_id sl__cloud_subnet(const char *host);

/* The start of some text from the far side, as one line of plain ASCII. */
struct sl__cloud_words sl__cloud_words(sl_bytes text);

/* Seconds since 1970, from RFC 3339 such as 2026-08-01T10:00:00.5Z. 0 if it is not that. */
int64_t sl__cloud_time(const char *text);

#endif
