/* A create whose reply was lost may still be under way when reconciling finds nothing. Each such
 * create has a task that looks for its sandbox until it is found or can no longer appear. */
#include "formats/units.h"
#include "sandbox/handles.h"

#include <stdlib.h>

struct stray {
    sl_provider *provider;
    struct sl__token token;
    sl_deadline landed_by;
};

static sl_status watch(void *context, sl_error *err)
{
    struct stray *stray = context;
    sl_provider *provider = stray->provider;
    size_t found = 0;

    for (unsigned looks = 1; found == 0; looks++) {
        sl_deadline next = sl_after_ms(sl__backoff_ms(provider, looks, &(sl_error){0}));

        /* The last look of all is that of the provider's close. */
        if (sl_sleep_until(SL_MIN(next, stray->landed_by)) != SL_OK)
            break;
        sl__reconcile(&found, provider, stray->token.text, sl_after_ms(provider->call_timeout_ms),
                      err);
        if (next >= stray->landed_by)
            break;
    }
    provider->strays.count--;
    free(stray);
    return SL_OK;
}

void sl__strays_watch(sl_provider *provider, const struct sl__token *token, sl_deadline landed_by)
{
    struct sl__strays *strays = &provider->strays;
    struct stray *stray = malloc(sizeof *stray);

    strays->landed_by = SL_MAX(strays->landed_by, landed_by);
    if (stray)
        *stray = (struct stray){provider, *token, landed_by};
    if (stray && (strays->scope || sl__scope_open_detached(&strays->scope, NULL) == SL_OK) &&
        sl_scope_spawn(strays->scope, watch, stray, NULL) == SL_OK) {
        strays->count++;
    } else {
        provider->doubt_until = SL_MAX(provider->doubt_until, landed_by);
        free(stray);
    }
}

void sl__strays_close(sl_provider *provider)
{
    struct sl__strays *strays = &provider->strays;
    sl_deadline now = sl_now();

    if (strays->count > 0 && strays->landed_by > now)
        sl__warn(&(struct sl__origin){provider->sink}, "strays",
                 "a create got no answer: waiting up to %s, to destroy its sandbox if it appears",
                 sl__duration_text(strays->landed_by - now).text);
    sl_scope_close(strays->scope, NULL);
    strays->scope = NULL;
}
