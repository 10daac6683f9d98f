#include "providers/docker/fetch.h"

#include "net/ascii.h"
#include "net/fault.h"

#include <stdarg.h>
#include <stdio.h>

/* The first that matches decides. Each phrase has a space, so no image's name can match. */
static const struct {
    const char *phrase;
    sl_status status;
} symptoms[] = {
    {"toomanyrequests: ", SL_ERATE_LIMIT},
    {": toomanyrequests", SL_ERATE_LIMIT},
    {"too many requests", SL_ERATE_LIMIT},
    {"rate limit", SL_ERATE_LIMIT},
    {"no basic auth credentials", SL_EAUTH},
    {"username or password", SL_EAUTH},
    {"invalid username/password", SL_EAUTH},
    {"401 unauthorized", SL_EAUTH},
    /* Some registries will not say whether a repository is private or missing. */
    {"repository does not exist", SL_EIMAGE_NOT_FOUND},
    {"unauthorized: ", SL_EAUTH},
    {"authentication required", SL_EAUTH},
    {"403 forbidden", SL_EAUTH},
    {"access to the resource is denied", SL_EAUTH},
    {": denied: ", SL_EAUTH},
    {"manifest unknown", SL_EIMAGE_NOT_FOUND},
    {"name unknown", SL_EIMAGE_NOT_FOUND},
    {"no matching manifest", SL_EIMAGE_NOT_FOUND},
    {"no image found", SL_EIMAGE_NOT_FOUND},
    {"not found", SL_EIMAGE_NOT_FOUND},
    {"invalid reference format", SL_EINVAL},
    {"no space left", SL_EFILE_NO_SPACE},
    {"x509: ", SL_ETLS},
    {"http response to https client", SL_ETLS},
};

void sl__fetch_report(const struct sl__fetch *fetch, uint64_t done, uint64_t total,
                      const char *format, ...)
{
    char message[1024];
    va_list args;

    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    sl__emit(&fetch->origin, (sl_event){.kind = SL_EVENT_PROGRESS,
                                        .key = fetch->subject,
                                        .message = message,
                                        .done = done,
                                        .total = total});
}

static sl_status watch(const struct sl__fetch *fetch, sl_scope *scope, sl_error *err)
{
    sl_deadline heard_at = sl_now();
    sl_status rc;

    while ((rc = sl_scope_wait(scope, heard_at + fetch->silence_ms)) == SL_ETIMEDOUT) {
        if (*fetch->moved_at <= heard_at) {
            sl_fail(err, rc, "the engine reported no progress for as long as %s allows",
                    fetch->silence_key);
            sl__error_suggest(err, "Check the engine's network, or raise that setting.");
            return sl__with_fault(err, SL_FAULT_AMBIGUOUS, rc);
        }
        heard_at = *fetch->moved_at;
    }
    return sl__explain(err, rc);
}

sl_status sl__fetch_supervise(const struct sl__fetch *fetch, const sl_task_fn *tasks, void *context,
                              sl_error *err)
{
    sl_scope *scope;
    sl_status rc = sl_scope_open(&scope, err);

    if (rc != SL_OK)
        return rc;
    while (rc == SL_OK && *tasks)
        rc = sl_scope_spawn(scope, *tasks++, context, err);
    if (rc == SL_OK)
        rc = watch(fetch, scope, err);
    if (rc == SL_OK)
        return sl_scope_close(scope, err);
    sl_scope_cancel(scope);
    sl_scope_close(scope, NULL);
    return rc;
}

const char *sl__fetch_complaint(const struct sl__value *row)
{
    const struct sl__value *detail = sl__value_get(row, "errorDetail");

    if (*sl__member(detail, "message"))
        return sl__member(detail, "message");
    if (*sl__member(row, "error"))
        return sl__member(row, "error");
    return detail ? "the engine reported an error without words" : NULL;
}

static sl_status status_meant(const sl_error *err)
{
    char words[sizeof err->message];

    sl__ascii_copy_lower(words, sizeof words, sl__text(err->message));
    for (size_t i = 0; i < SL_COUNT(symptoms) && err->status != SL_ERATE_LIMIT; i++) {
        if (strstr(words, symptoms[i].phrase))
            return symptoms[i].status;
    }
    return err->status == SL_EPROVIDER_RESOURCE ? SL_EIMAGE_NOT_FOUND : err->status;
}

sl_status sl__fetch_diagnose(sl_error *err, bool sent_credentials)
{
    bool quotes_engine = err->status == SL_EPROVIDER || err->status == SL_EPROVIDER_RESOURCE ||
                         err->status == SL_EAUTH || err->status == SL_ERATE_LIMIT;
    sl_status meant = quotes_engine ? status_meant(err) : err->status;

    if (meant == SL_EAUTH && !sent_credentials)
        meant = SL_EAUTH_MISSING;
    if (meant != err->status)
        sl_fail(err, meant, "%s", err->message);

    if (meant == SL_ERATE_LIMIT) {
        sl__error_classify(err, SL_FAULT_RATE_LIMIT);
        sl__error_suggest(err, "Log in to the registry with `docker login`, or try again later.");
    } else if (meant == SL_EAUTH || meant == SL_EAUTH_MISSING) {
        sl__error_suggest(err, "Check the image's name, and log in to its registry with `docker "
                               "login`. DOCKER_CONFIG names the folder that keeps the login.");
    } else if (meant == SL_EFILE_NO_SPACE) {
        sl__error_suggest(err, "Free some space where the engine keeps its images.");
    }
    return meant;
}
