/* Whether the namespace's network policies cut off a pod with `network: none`. Whether the cluster
 * enforces them is for each pod to find out: see guest/program/resident.c. */
#include "providers/kubernetes/kubernetes.h"
#include "runtime/error.h"

struct direction {
    const char *type;
    const char *rules;
};

static const struct direction directions[] = {{"Egress", "egress"}, {"Ingress", "ingress"}};

struct survey {
    bool is_closed[SL_COUNT(directions)];
    sl_error *hole;
};

/* NULL for a label that such a pod lacks. The random ones equal nothing that a policy can name. */
static const char *label_of_pod(const char *key)
{
    if (sl__same(key, SL__LABEL_NETWORK))
        return "none";
    return sl__same(key, SL__LABEL_TOKEN) || sl__same(key, SL__LABEL_BATCH) ? "?" : NULL;
}

static bool holds(const struct sl__value *list, const char *text)
{
    SL_VALUE_EACH (item, list) {
        if (sl__value_has_text(item) && sl__same(item->text.data, text))
            return true;
    }
    return false;
}

static bool meets(const struct sl__value *expression)
{
    const char *label = label_of_pod(sl__member(expression, "key"));
    const char *test = sl__member(expression, "operator");
    bool is_listed = holds(sl__value_get(expression, "values"), label);

    if (sl__same(test, "In") || sl__same(test, "NotIn"))
        return is_listed == sl__same(test, "In");
    return (label != NULL) == sl__same(test, "Exists");
}

static bool selects(const struct sl__value *selector)
{
    SL_VALUE_EACH (label, sl__value_get(selector, "matchLabels")) {
        if (!sl__same(label_of_pod(label->key.data), label->text.data))
            return false;
    }
    SL_VALUE_EACH (expression, sl__value_get(selector, "matchExpressions")) {
        if (!meets(expression))
            return false;
    }
    return true;
}

/* Policies add up: one rule in any of them is a way through. */
static sl_status take_policy(void *context, const struct sl__value *policy,
                             struct sl__arena *arena SL_UNUSED, sl_error *err SL_UNUSED)
{
    struct survey *survey = context;
    const struct sl__value *spec = sl__value_get(policy, "spec");

    if (!selects(sl__value_get(spec, "podSelector")))
        return SL_OK;
    for (size_t i = 0; i < SL_COUNT(directions); i++) {
        if (!holds(sl__value_get(spec, "policyTypes"), directions[i].type))
            continue;
        survey->is_closed[i] = true;
        if (sl__value_first(sl__value_get(spec, directions[i].rules)))
            sl_fail(survey->hole, SL_EPROVIDER_CONFIG, "the policy \"%s\" allows some %s",
                    sl__member(sl__value_get(policy, "metadata"), "name"), directions[i].rules);
    }
    return SL_OK;
}

sl_status sl__kubernetes_read_policies(struct sl__kubernetes *kube, sl_deadline deadline,
                                       sl_error *err)
{
    const char *namespace = kube->client.config.namespace;
    const char *target = sl__arena_printf(
        &kube->strings, "/apis/networking.k8s.io/v1/namespaces/%s/networkpolicies", namespace);
    struct survey survey = {.hole = &kube->open_network};
    sl_status rc = sl__kube_list(NULL, &kube->client, target, take_policy, &survey, deadline, err);

    if (rc == SL_EAUTH) /* which `network: all` can do without */
        sl__error_copy(survey.hole, err);
    else if (rc != SL_OK)
        return rc;
    for (size_t i = 0; i < SL_COUNT(directions) && survey.hole->status == SL_OK; i++) {
        if (!survey.is_closed[i])
            sl_fail(survey.hole, SL_EPROVIDER_CONFIG, "no network policy denies %s",
                    directions[i].rules);
    }
    if (survey.hole->status != SL_OK) {
        sl__error_wrap(survey.hole, "`network: none` cannot be enforced in namespace %s",
                       namespace);
        sl__error_suggest(survey.hole,
                          "Set up the namespace as docs/kubernetes.md shows, or accept "
                          "an open network with --set sandbox.network=all.");
    }
    return SL_OK;
}
