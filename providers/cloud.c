#include "providers/cloud.h"

#include "runtime/error.h"

#include <sys/resource.h>

enum {
    MOST_CALLS = 128,
    OTHER_DESCRIPTORS = 32,
};

/* Each live sandbox holds a stream. The rest goes to three lanes of calls, the idle connections of
 * two pools, and the files that attempts copy. */
static void share_descriptors(struct sl__terms *terms)
{
    struct rlimit limit = {.rlim_cur = 1024};

    getrlimit(RLIMIT_NOFILE, &limit);

    size_t spare = (size_t)SL_MAX(SL_MIN(limit.rlim_cur, (rlim_t)1 << 24), 48) - OTHER_DESCRIPTORS;
    terms->most_creating = SL_MIN(spare / 16, (size_t)MOST_CALLS);
    terms->most_live = (spare - 5 * terms->most_creating) / 4 * 3;
}

sl_status sl__cloud_read(struct sl__cloud *cloud, const struct sl__settings *settings,
                         sl_error *err)
{
    const struct {
        const char *key;
        uint64_t *ms;
    } durations[] = {
        {"lease", &cloud->terms.lease_ms},       {"landing_time", &cloud->terms.landing_ms},
        {"request_timeout", &cloud->request_ms}, {"outage_timeout", &cloud->outage_ms},
        {"retry_delay", &cloud->delay_ms},
    };
    sl_status rc = SL_OK;

    share_descriptors(&cloud->terms);
    for (size_t i = 0; rc == SL_OK && i < SL_COUNT(durations); i++)
        rc = sl__settings_duration(durations[i].ms, settings, durations[i].key, err);
    if (rc == SL_OK && cloud->terms.lease_ms < 1000)
        rc = sl_fail(err, SL_EPROVIDER_CONFIG, "lease must be at least 1s");
    return rc;
}

struct sl__terms sl__cloud_terms(void *state)
{
    return ((const struct sl__cloud *)state)->terms;
}

sl_deadline sl__cloud_slow_deadline(const struct sl__cloud *cloud, sl_deadline deadline)
{
    sl_deadline patience = sl_after_ms(SL_MAX(cloud->terms.landing_ms, cloud->request_ms));

    return SL_MIN(deadline, patience);
}

struct sl__box sl__cloud_box(const struct sl__cloud *cloud, const struct sl__order *order,
                             const char *usual_user)
{
    return (struct sl__box){
        .ops = &sl__channel_ops,
        .workdir = order->opts.workdir ? order->opts.workdir : SL__DEFAULT_WORKDIR,
        .user = order->opts.user ? order->opts.user : usual_user,
        .clock_slack_ms = cloud->outage_ms,
    };
}

sl_status sl__cloud_boot(struct sl__box *box, struct sl__tether *tether,
                         const struct sl__cloud *cloud, const struct sl__order *order,
                         sl_deadline deadline, sl_error *err)
{
    /* A lease is for the cloud to end, and only where there is none does the guest need renewals.
     */
    uint64_t ttl_ms =
        !order->opts.ttl_ms && cloud->terms.lease_ms ? SL_UNLIMITED : order->opts.ttl_ms;
    struct sl__channel *channel = NULL;
    struct sl__buffer setup = {0};

    tether->name = order->token;
    tether->delay_ms = cloud->delay_ms;
    tether->outage_ms = cloud->outage_ms;
    sl__field(&setup, SL__SETUP_WORKDIR, box->workdir);
    sl__field(&setup, SL__SETUP_USER, box->user);

    sl_status rc = sl__explain(err, sl_cancelled() ? SL_ECANCELED : setup.status);
    if (rc == SL_OK)
        rc = sl__channel_open(&channel, sl__tether_transport(tether), sl__buffer_bytes(&setup),
                              ttl_ms, deadline, err);
    /* To the channel, any stream that breaks is worth another sandbox. */
    if (rc == SL_ELOST && tether->ending.status != SL_OK && tether->ending.status != SL_ELOST)
        rc = sl__failure_tell(err, &tether->ending);
    box->self = channel;
    sl__buffer_free(&setup);
    return rc;
}

void sl__cloud_unplug(struct sl__box *box, struct sl__tether *tether)
{
    sl__channel_close(box->self);
    sl__tether_free(tether);
}
