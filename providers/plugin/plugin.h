/* An installed plugin as a provider: an sl_driver whose functions are calls to its process. */
#ifndef SL_PROVIDERS_PLUGIN_PLUGIN_H
#define SL_PROVIDERS_PLUGIN_PLUGIN_H

#include "providers/plugin/store.h"
#include "sandbox/driver.h"

/* As sl_provider_open(). */
sl_status sl__plugin_open(sl_provider **out, const char *name, const sl_provider_opts *opts,
                          sl_deadline deadline, sl_error *err);

/* As sl__driver_outline(). */
struct sl__driver sl__plugin_outline(const struct sl__plugin_manifest *manifest,
                                     struct sl__arena *arena);

#endif
