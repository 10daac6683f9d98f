/* The `vercel` provider. */
#include "providers/vercel/vercel.h"

#include "providers/builtin.h"
#include "providers/labels.h"
#include "runtime/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static const char *const facts[] = {"isolation=virtual machine", NULL};

static const struct sl__setting settings_table[] = {
    {"oidc_token", "VERCEL_OIDC_TOKEN", .secret = true},
    {"token", "VERCEL_TOKEN", .secret = true},
    {"team_id", "VERCEL_TEAM_ID"},
    {"project_id", "VERCEL_PROJECT_ID"},
    {"region", "VERCEL_REGION"},
    {"api_url", "SANDLOOP_VERCEL_API_URL", "https://vercel.com/api"},
    SL__CLOUD_SETTINGS("VERCEL", "70s"),
    {NULL},
};

struct sl__vercel_target sl__vercel_target(const struct sl__vercel *vercel, const char *format, ...)
{
    struct sl__vercel_target target;
    char path[256];
    va_list args;

    va_start(args, format);
    vsnprintf(path, sizeof path, format, args);
    va_end(args);
    snprintf(target.text, sizeof target.text, "%s%cteamId=%s", path, strchr(path, '?') ? '&' : '?',
             vercel->team);
    return target;
}

struct sl__vercel_target sl__vercel_session_target(const struct sl__vercel_box *box,
                                                   const char *rest)
{
    return sl__vercel_target(box->vercel, "/v2/sandboxes/sessions/%s%s", box->session.text, rest);
}

/* Vercel's SDKs resume a session that has stopped. Its commands have not survived that. */
static void refine(const struct sl__http_response *response, sl_error *err)
{
    int status = response->status;

    if (status == 401 || status == 403) {
        sl__error_recode(err, SL_EAUTH_KEY);
    } else if (sl__api_mentions(response, "\"sandbox_stream_closed\"")) {
        sl__error_recode(err, SL_ENETWORK);
        sl__error_classify(err, SL_FAULT_AMBIGUOUS);
    } else if (sl__api_mentions(response, "\"sandbox_stopped\"") ||
               sl__api_mentions(response, "\"sandbox_stopping\"") ||
               sl__api_mentions(response, "\"sandbox_snapshotting\"")) {
        sl_fail(err, SL_ELOST, "the sandbox was stopped, or its lifetime ended");
    } else if (status == 429 && sl__api_mentions(response, "oncurren")) {
        sl__error_recode(err, SL_EQUOTA);
    }
}

static sl_status visit(const struct sl__query *query, const struct sl__value *sandbox,
                       sl_error *err)
{
    struct sl__cloud_id name;
    struct sl__record record = {
        .id = name.text,
        .state = sl__member(sandbox, "status"),
        .created = strtoll(sl__member(sandbox, "createdAt"), NULL, 10) / 1000,
    };

    if (!sl__labels_read(&record, sl__value_get(sandbox, "tags"), query))
        return SL_OK;
    record.image = sl__member(sandbox, "image");

    sl_status rc = sl__cloud_take_id(&name, sandbox, "name", err);
    return rc == SL_OK ? query->visit(query->context, &record, err) : rc;
}

static sl_status find(const struct sl__vercel *vercel, const struct sl__query *query,
                      sl_deadline deadline, sl_error *err)
{
    struct sl__vercel_target target =
        sl__vercel_target(vercel, "/v2/sandboxes/%s?projectId=%s&resume=false",
                          sl__cloud_name(query->token).text, vercel->project);
    struct sl__json_reply reply;
    sl_status rc = sl__api_call(&reply, &vercel->api, (struct sl__api_request){"GET", target.text},
                                deadline, err);

    if (rc == SL_OK)
        rc = visit(query, sl__value_get(reply.value, "sandbox"), err);
    sl__arena_free(&reply.arena);
    return rc == SL_EPROVIDER_RESOURCE ? SL_OK : rc;
}

static const char *next_cursor(const struct sl__value *page)
{
    return sl__member(sl__value_get(page, "pagination"), "next");
}

static sl_status list(void *state, const struct sl__query *query, sl_deadline deadline,
                      sl_error *err)
{
    const struct sl__vercel *vercel = state;

    if (query->token)
        return find(vercel, query, deadline, err);

    struct sl__vercel_target target =
        sl__vercel_target(vercel, "/v2/sandboxes?project=%s&limit=50&%s%s", vercel->project,
                          query->batch ? "tags=" SL__LABEL_BATCH "%3A" : "sortBy=name&namePrefix=",
                          query->batch ? query->batch : SL__CLOUD_NAME_PREFIX);
    struct sl__cloud_pages pages = {&vercel->api, target.text, "sandboxes", next_cursor, visit};
    return sl__cloud_list(&pages, query, deadline, err);
}

static void close_vercel(void *state)
{
    struct sl__vercel *vercel = state;

    sl__http_close(vercel->api.http);
    sl__arena_free(&vercel->strings);
    free(vercel);
}

static sl_status try_token(const struct sl__vercel *vercel, sl_deadline deadline, sl_error *err)
{
    struct sl__vercel_target target =
        sl__vercel_target(vercel, "/v2/sandboxes?project=%s&limit=1", vercel->project);

    return sl__api_call(NULL, &vercel->api, (struct sl__api_request){"GET", target.text}, deadline,
                        err);
}

static sl_status open_vercel(void **state, sl_provider_info *info,
                             const struct sl__settings *settings, sl_deadline deadline,
                             sl_error *err)
{
    struct sl__vercel *vercel = calloc(1, sizeof *vercel);

    if (!vercel)
        return sl__no_memory(err);
    vercel->api.refine = refine;
    vercel->region = sl__arena_string(&vercel->strings, sl__settings_get(settings, "region"));

    sl_status rc = sl__cloud_read(&vercel->cloud, settings, err);
    if (rc == SL_OK)
        rc = sl__vercel_credentials(&vercel->api.secret, vercel, settings, err);
    if (rc == SL_OK)
        rc = sl__cloud_connect(&vercel->api, &vercel->cloud, settings, &vercel->strings, err);
    if (rc == SL_OK)
        rc = try_token(vercel, deadline, err);
    if (rc != SL_OK) {
        close_vercel(vercel);
        return rc;
    }
    info->default_jobs = SL__CLOUD_JOBS;
    info->facts = facts;
    *state = vercel;
    return SL_OK;
}

const struct sl__driver sl__vercel_driver = {
    .info = {"vercel", "Virtual machines on Vercel", SL__CLOUD_CAPABILITIES | SL_CAN_LIMIT_CPUS},
    .settings = settings_table,
    .advice_for = SL_CAN_LIMIT_MEMORY,
    .advice = "Vercel gives 2 GiB for each CPU. Set sandbox.cpus, and drop the limit "
              "(--set sandbox.memory=null).",
    .open = open_vercel,
    .close = close_vercel,
    .terms = sl__cloud_terms,
    .check = sl__vercel_check,
    .create = sl__vercel_create,
    .destroy = sl__vercel_destroy,
    .renew = sl__vercel_renew,
    .list = list,
    .remove = sl__vercel_remove,
};
