#include "providers/cloud_values.h"

#include "net/fault.h"
#include "net/url.h"
#include "providers/labels.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define ID_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"

static bool is_one_word(const char *text)
{
    for (const char *at = text; *at; at++) {
        if (*at <= ' ' || *at > '~')
            return false;
    }
    return *text != '\0';
}

sl_status sl__cloud_check(const sl_sandbox_opts *opts, sl_error *err)
{
    if (sl__same(opts->exec, "engine"))
        return sl_fail(err, SL_EPROVIDER_FEATURE, "this provider has only exec: guest");
    if (opts->image && !is_one_word(opts->image))
        return sl_fail(err, SL_EPROVIDER_CONFIG, "the image's name is empty, or is not one word");
    if (opts->cpus > (double)(uint64_t)opts->cpus)
        return sl_fail(err, SL_EPROVIDER_FEATURE, "this provider has only whole CPUs");
    for (const char *const *host = opts->allow_hosts; host && *host; host++) {
        if (!is_one_word(*host))
            return sl_fail(err, SL_EPROVIDER_CONFIG,
                           "an allowed host is empty, or is not one word");
        if (strchr(*host, ':') && !*sl__cloud_subnet(*host).text)
            return sl_fail(err, SL_EPROVIDER_FEATURE,
                           "this provider allows a host on all ports or none: write \"%s\" with no "
                           "port or brackets",
                           *host);
    }
    return sl__labels_check(opts, err);
}

sl_status sl__cloud_verify(const char *what, uint64_t asked, const char *reported, sl_error *err)
{
    uint64_t given = strtoull(reported, NULL, 10);

    if (asked == 0 || given == asked)
        return SL_OK;
    return sl_fail(err, SL_EUNSUPPORTED, "%s is %" PRIu64 ", but the sandbox was given %" PRIu64,
                   what, asked, given);
}

struct sl__cloud_id sl__cloud_name(const char *token)
{
    struct sl__cloud_id name;

    snprintf(name.text, sizeof name.text, SL__CLOUD_NAME_PREFIX "%s", token);
    return name;
}

bool sl__cloud_is_id(const char *text)
{
    size_t size = strspn(text, ID_CHARACTERS);

    return size > 0 && size < sizeof(struct sl__cloud_id) && !text[size];
}

sl_status sl__cloud_malformed(sl_error *err, const char *what)
{
    return sl__with_fault(err, SL_FAULT_AMBIGUOUS,
                          sl_fail(err, SL_EPROTOCOL, "the server's reply has no usable %s", what));
}

sl_status sl__cloud_take_id(struct sl__cloud_id *out, const struct sl__value *object,
                            const char *key, sl_error *err)
{
    const char *id = sl__member(object, key);

    if (!sl__cloud_is_id(id))
        return sl__cloud_malformed(err, key);
    memcpy(out->text, id, strlen(id) + 1);
    return SL_OK;
}

struct sl__cloud_id sl__cloud_subnet(const char *host)
{
    struct sl__cloud_id subnet;
    size_t size = strcspn(host, "/");

    snprintf(subnet.text, sizeof subnet.text, "%.*s", (int)size, host);

    size_t bits = 8 * sl__ip_parse(subnet.text).size;
    if (bits == 0)
        subnet.text[0] = '\0';
    else if (host[size])
        snprintf(subnet.text, sizeof subnet.text, "%s", host);
    else
        snprintf(subnet.text, sizeof subnet.text, "%s/%zu", host, bits);
    return subnet;
}

struct sl__cloud_words sl__cloud_words(sl_bytes text)
{
    struct sl__cloud_words words = {{0}};

    for (size_t i = 0; i < SL_MIN(text.size, sizeof words.text - 1); i++)
        words.text[i] = (char)(text.data[i] < ' ' || text.data[i] > '~' ? '?' : text.data[i]);
    return words;
}

int64_t sl__cloud_time(const char *text)
{
    struct tm when = {0};
    const char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S", &when);

    if (!rest || !strptime(rest + strspn(rest, ".0123456789"), "%z", &when))
        return 0;
    long offset = when.tm_gmtoff;
    return timegm(&when) - offset;
}
