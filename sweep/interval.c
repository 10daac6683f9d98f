#include "sweep/interval.h"

#include "runtime/util.h"

#include <math.h>

/* The 97.5th percentile of Student's t. Past the table, its series in 1/degrees is good to 0.001.
 */
static double critical_t(uint64_t degrees)
{
    static const double few[] = {12.7062, 4.3027, 3.1824, 2.7764, 2.5706};
    double x = 1 / (double)degrees;

    if (degrees <= SL_COUNT(few))
        return few[degrees - 1];
    return 1.959964 + x * (2.372271 + x * (2.822499 + x * (2.555850 + x * 1.589534)));
}

void sl__moments_add(struct sl__moments *moments, long double value)
{
    long double distance = value - moments->mean;

    moments->mean += distance / (long double)++moments->count;
    moments->squares += distance * (value - moments->mean);
}

static struct sl__estimate unbounded(const struct sl__moments *moments)
{
    return (struct sl__estimate){moments->count > 0 ? (double)moments->mean : NAN, NAN, NAN};
}

static double variance_of_mean(const struct sl__moments *moments)
{
    return (double)moments->squares / (double)(moments->count - 1) / (double)moments->count;
}

struct sl__estimate sl__estimate_mean(const struct sl__moments *moments)
{
    if (moments->count < 2)
        return unbounded(moments);

    double mean = (double)moments->mean;
    double reach = critical_t(moments->count - 1) * sqrt(variance_of_mean(moments));
    return (struct sl__estimate){mean, mean - reach, mean + reach};
}

struct sl__estimate sl__estimate_share(const struct sl__moments *moments)
{
    if (moments->count < 2)
        return unbounded(moments);

    double share = (double)moments->mean;
    double variance = variance_of_mean(moments);
    double size = variance > 0 ? share * (1 - share) / variance : (double)moments->count;
    double pull = pow(critical_t(moments->count - 1), 2) / size;
    double centre = (share + pull / 2) / (1 + pull);
    double reach = sqrt(pull * share * (1 - share) + pull * pull / 4) / (1 + pull);
    return (struct sl__estimate){share, fmax(0, fmin(share, centre - reach)),
                                 fmin(1, fmax(share, centre + reach))};
}
