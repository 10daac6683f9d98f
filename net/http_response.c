/* Making sense of a response's status and headers. */
#include "net/http.h"

#include "net/ascii.h"
#include "net/fault.h"

#include <time.h>

enum {
    MAX_RETRY_SECONDS = 24 * 60 * 60,
    MAX_DETAIL = 400
};

void sl__http_response_free(struct sl__http_response *response)
{
    sl__buffer_free(&response->headers);
    sl__buffer_free(&response->body);
    response->status = 0;
}

const char *sl__http_header(const struct sl__http_response *response, const char *name)
{
    sl_bytes headers = sl__buffer_bytes(&response->headers);

    for (size_t at = 0; at < headers.size;) {
        const char *key = headers.data + at;

        at += strlen(key) + 1;
        if (at >= headers.size)
            break;
        if (sl__ascii_same(key, name))
            return headers.data + at;
        at += strlen(headers.data + at) + 1;
    }
    return NULL;
}

static int month_number(sl_bytes word)
{
    static const char names[] = "JanFebMarAprMayJunJulAugSepOctNovDec";

    for (size_t month = 0; month < 12; month++) {
        if (sl__bytes_equal(word, (sl_bytes){names + 3 * month, 3}))
            return (int)month;
    }
    return -1;
}

/* Any of HTTP's three forms, or -1. strptime() would read the names in the host's language.
 *   Sun, 06 Nov 1994 08:49:37 GMT    Sunday, 06-Nov-94 08:49:37 GMT    Sun Nov  6 08:49:37 1994 */
static time_t parse_date(const char *text)
{
    struct tm date = {.tm_mon = -1};
    int *const usual[] = {&date.tm_mday, &date.tm_year, &date.tm_hour, &date.tm_min, &date.tm_sec};
    int *const year_last[] = {usual[0], usual[2], usual[3], usual[4], usual[1]};
    int *const *fields = strchr(text, ',') ? usual : year_last;
    size_t count = 0;

    for (sl_bytes rest = sl__text(text); rest.size > 0;) {
        sl_bytes word = sl__ascii_take(&rest, " ,-:");
        uint32_t number;

        if (word.size == 0)
            rest = sl__bytes_after(rest, 1);
        else if (sl__ascii_number(&number, word, 9999) && count++ < SL_COUNT(usual))
            *fields[count - 1] = (int)number;
        else if (date.tm_mon < 0)
            date.tm_mon = month_number(word);
    }
    if (count != SL_COUNT(usual) || date.tm_mon < 0)
        return -1;
    if (date.tm_year >= 100)
        date.tm_year -= 1900;
    else if (date.tm_year < 70)
        date.tm_year += 100;
    return timegm(&date);
}

static uint64_t retry_after_ms(const struct sl__http_response *response)
{
    const char *value = sl__http_header(response, "Retry-After");
    const char *date = sl__http_header(response, "Date");
    uint32_t seconds;

    if (!value)
        return 0;
    if (sl__ascii_number(&seconds, sl__text(value), MAX_RETRY_SECONDS))
        return (uint64_t)seconds * 1000;

    /* Counting from the server's own clock makes ours irrelevant. */
    time_t then = parse_date(value);
    time_t now = date ? parse_date(date) : -1;
    if (now < 0)
        now = time(NULL);
    return then > now ? (uint64_t)SL_MIN(then - now, MAX_RETRY_SECONDS) * 1000 : 0;
}

static sl_status status_of(int status)
{
    switch (status) {
    case 401:
    case 403:
    case 407:
        return SL_EAUTH;
    case 404:
    case 410:
        return SL_EPROVIDER_RESOURCE;
    case 408:
        return SL_ETIMEDOUT;
    case 429:
        return SL_ERATE_LIMIT;
    default:
        return SL_EPROVIDER;
    }
}

static sl_fault fault_of(int status)
{
    if (status == 429)
        return SL_FAULT_RATE_LIMIT;
    return status >= 500 || status == 408 ? SL_FAULT_AMBIGUOUS : SL_FAULT_PERMANENT;
}

/* One line of plain ASCII. */
static void make_printable(char out[MAX_DETAIL], sl_bytes text)
{
    size_t size = SL_MIN(text.size, MAX_DETAIL - 1);

    for (size_t i = 0; i < size; i++) {
        unsigned char byte = (unsigned char)text.data[i];

        out[i] = (char)(byte > '~' ? '?' : SL_MAX(byte, ' '));
    }
    while (size > 0 && out[size - 1] == ' ')
        size--;
    out[size] = '\0';
}

sl_status sl__http_check(const struct sl__http_response *response, sl_bytes detail, sl_error *err)
{
    int status = response->status;
    char words[MAX_DETAIL];

    if (status / 100 == 2 || status == 101)
        return SL_OK;
    make_printable(words, detail);
    sl_fail(err, status_of(status), "the server answered %d%s%s", status, words[0] ? ": " : "",
            words);
    if (err && fault_of(status) != SL_FAULT_PERMANENT)
        err->retry_after_ms = retry_after_ms(response);
    return sl__with_fault(err, fault_of(status), status_of(status));
}
