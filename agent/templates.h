/* The built-in templates: coding agents, each at one version. Nothing here does I/O. */
#ifndef SL_AGENT_TEMPLATES_H
#define SL_AGENT_TEMPLATES_H

#include "runtime/buffer.h"

struct sl__agent_template {
    const char *name;
    const char *summary;
    const char *version;
    const char *e2b_base; /* E2B's own template for it, or NULL */
    const char *user;     /* who installs it */
    const char *program;  /* where that leaves it: a path, or a name on the PATH */
    const char *marker;   /* holds the hash of what is installed */
    const char *install;
    const char *spec; /* what is hashed, before the packages */
    const char *spec_end;
    bool takes_packages;
};

#define SL_AGENT_BASE "e2bdev/base"
#define SL_AGENT_CPUS 2
#define SL_AGENT_MEMORY (4 * SL_GIB)

/* It ends with a NULL name. */
extern const struct sl__agent_template sl__agent_templates[];

/* By name, in any letter case; or NULL. */
const struct sl__agent_template *sl__agent_template_find(const char *name);

/* Append a script that installs it, unless its marker says that just this has been done.
 * `packages` ends with NULL, and is sorted, so that its order changes no hash. */
sl_status sl__agent_install_script(struct sl__buffer *out, const struct sl__agent_template *agent,
                                   const char *const *packages);

#endif
