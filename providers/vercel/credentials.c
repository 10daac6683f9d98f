/* Either an OIDC token, which names its team and project, or an access token and both of those. */
#include "formats/base64.h"
#include "providers/vercel/vercel.h"
#include "runtime/error.h"

/* The second of a JWT's three parts. It is not verified here: Vercel does that. */
static sl_status read_claims(struct sl__json_reply *out, const char *token, sl_error *err)
{
    const char *dot = strchr(token, '.');
    struct sl__buffer text = {0};
    struct sl__buffer json = {0};

    for (const char *at = dot ? dot + 1 : ""; *at && *at != '.'; at++)
        sl__buffer_append(&text, *at == '-' ? "+" : (*at == '_' ? "/" : at), 1);
    sl__buffer_append(&text, "===", -text.size % 4);

    sl_status rc = text.status ? text.status : sl__base64_decode(&json, sl__buffer_bytes(&text));
    if (rc == SL_OK)
        rc = sl__json_reply_parse(out, sl__buffer_bytes(&json), NULL);
    sl__buffer_free(&text);
    sl__buffer_free(&json);
    if (rc == SL_EINVAL || rc == SL_EPROTOCOL)
        return sl_fail(err, SL_EAUTH_KEY, "oidc_token (VERCEL_OIDC_TOKEN) is not a JWT");
    return sl__explain(err, rc);
}

static sl_status keep_id(const char **out, struct sl__vercel *vercel, const char *id,
                         const char *name, sl_error *err)
{
    if (!id || !*id)
        return sl_fail(err, SL_EAUTH_MISSING, "%s is not set", name);
    if (!sl__cloud_is_id(id))
        return sl_fail(err, SL_EPROVIDER_CONFIG, "%s is not an id", name);
    *out = sl__arena_string(&vercel->strings, id);
    return *out ? SL_OK : sl__no_memory(err);
}

sl_status sl__vercel_credentials(const char **token, struct sl__vercel *vercel,
                                 const struct sl__settings *settings, sl_error *err)
{
    bool is_oidc = sl__settings_get(settings, "oidc_token") != NULL;
    const char *team = sl__settings_get(settings, "team_id");
    const char *project = sl__settings_get(settings, "project_id");
    struct sl__json_reply claims = {0};
    sl_status rc = sl__api_read_secret(token, settings, is_oidc ? "oidc_token" : "token",
                                       &vercel->strings, err);

    if (rc == SL_OK && is_oidc && !(team && project)) {
        rc = read_claims(&claims, *token, err);
        team = team ? team : sl__member(claims.value, "owner_id");
        project = project ? project : sl__member(claims.value, "project_id");
    }
    if (rc == SL_OK)
        rc = keep_id(&vercel->team, vercel, team, "team_id (VERCEL_TEAM_ID)", err);
    if (rc == SL_OK)
        rc = keep_id(&vercel->project, vercel, project, "project_id (VERCEL_PROJECT_ID)", err);
    sl__arena_free(&claims.arena);
    return rc;
}
