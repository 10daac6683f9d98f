/* Opening and closing a provider. */
#include "runtime/error.h"
#include "sandbox/handles.h"
#include "sandbox/inventory.h"

#include <stdlib.h>

struct discovery {
    const struct sl__driver *driver;
    struct sl__settings *settings;
};

static sl_status discover(void *context, sl_error *err)
{
    const struct discovery *discovery = context;
    sl_status rc = discovery->driver->discover(discovery->settings, err);

    return discovery->settings->arena.failed ? sl__no_memory(err) : rc;
}

sl_status sl__driver_settings(struct sl__settings *out, const struct sl__driver *driver,
                              const char *const *given, sl_error *err)
{
    sl_status rc = sl__settings_read(out, driver->settings, given, err);

    if (rc == SL_OK && driver->discover)
        rc = sl__offload_status(discover, &(struct discovery){driver, out}, err);
    return rc;
}

static void identify_owner(void *context)
{
    sl_provider *provider = context;

    sl__owner_self(&provider->owner);
    provider->owner_label = sl__owner_format(&provider->owner);
}

struct opening {
    sl_provider *provider;
    sl_deadline deadline;
};

static sl_status open_driver(void *context, sl_error *err)
{
    const struct opening *opening = context;
    sl_provider *provider = opening->provider;
    sl_deadline patience = sl_after_ms(provider->create_timeout_ms);

    return provider->driver->open(&provider->state, &provider->info, &provider->settings,
                                  SL_MIN(opening->deadline, patience), err);
}

static sl_status set_up(sl_provider *provider, const sl_provider_opts *opts, sl_deadline deadline,
                        sl_error *err)
{
    struct sl__settings *settings = &provider->settings;
    sl_status rc = sl__driver_settings(settings, provider->driver, opts->settings, err);

    if (rc == SL_OK)
        rc = sl__settings_duration(&provider->create_timeout_ms, settings, "create_timeout", err);
    if (rc == SL_OK)
        rc = sl__settings_duration(&provider->file_timeout_ms, settings, "file_timeout", err);
    if (rc == SL_OK)
        rc = sl__settings_duration(&provider->call_timeout_ms, settings, "call_timeout", err);
    if (rc == SL_OK)
        rc = sl__settings_duration(&provider->retry_delay_ms, settings, "retry_delay", err);
    if (rc == SL_OK)
        rc = sl__token_make(&provider->batch, err);
    if (rc != SL_OK)
        return rc;
    sl__offload(identify_owner, provider);
    rc = sl__retry_patiently(provider, open_driver, &(struct opening){provider, deadline}, deadline,
                             err);
    if (rc == SL_OK && provider->driver->terms)
        provider->terms = provider->driver->terms(provider->state);
    sl__limiter_init(&provider->limiter, provider->retry_delay_ms, provider->terms.most_live,
                     provider->terms.most_creating);
    return rc;
}

sl_status sl__provider_open(sl_provider **out, const struct sl__driver *driver,
                            const sl_provider_opts *opts, sl_deadline deadline, sl_error *err)
{
    sl_provider_opts known;
    sl_status rc = sl__require_task(err);

    *out = NULL;
    if (rc == SL_OK)
        rc = sl__opts_read(&known, sizeof known, opts, err);
    if (rc != SL_OK)
        return rc;

    sl_provider *provider = malloc(sizeof *provider);
    if (!provider)
        return sl__no_memory(err);
    *provider = (sl_provider){.driver = driver,
                              .state = driver->context,
                              .info = driver->info,
                              .loop = sl__loop(),
                              .sink = known.sink};

    sl_error failure;
    if (set_up(provider, &known, deadline, &failure) != SL_OK) {
        sl__settings_free(&provider->settings);
        free(provider);
        sl__error_wrap(&failure, "open provider %s", driver->info.name);
        return sl__error_copy(err, &failure);
    }
    *out = provider;
    return SL_OK;
}

sl_status sl__provider_settle(sl_provider *provider, sl_error *err)
{
    if (!provider->doubt_until)
        return SL_OK;
    sl_shield_enter();
    sl__strays_close(provider);
    sl_sleep_until(provider->doubt_until);
    provider->doubt_until = 0;

    sl_status rc = sl__reconcile(NULL, provider, NULL, sl_after_ms(provider->call_timeout_ms), err);
    sl_shield_leave();
    if (rc != SL_OK) {
        sl__error_wrap(err, "sandboxes may be left");
        sl__error_suggest(err, "Run `sandloop gc --provider %s`.", provider->info.name);
    }
    return rc;
}

sl_status sl_provider_close(sl_provider *provider, sl_error *err)
{
    if (!provider)
        return SL_OK;

    sl_status rc = sl__require_provider(provider, err);
    if (rc != SL_OK)
        return rc;
    if (provider->sandbox_count > 0)
        return sl_fail(err, SL_EINVAL, "the provider is in use: close its sandboxes first");
    rc = sl__provider_settle(provider, err);
    sl_shield_enter();
    sl__leases_close(&provider->leases);
    provider->driver->close(provider->state);
    sl_shield_leave();
    sl__settings_free(&provider->settings);
    free(provider);
    return rc;
}

const sl_provider_info *sl_provider_describe(const sl_provider *provider)
{
    return provider ? &provider->info : NULL;
}
