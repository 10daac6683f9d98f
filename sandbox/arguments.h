/* What a public function asks of its caller, as include/sandloop/base.h has it. Each of these
 * returns SL_OK or SL_EINVAL, and none waits. */
#ifndef SL_SANDBOX_ARGUMENTS_H
#define SL_SANDBOX_ARGUMENTS_H

#include "runtime/error.h"

#include <sandloop/sandbox.h>

sl_status sl__require_bytes(sl_bytes bytes, const char *argument, sl_error *err);

/* For a call that waits: the handle is given, and the caller is a task on the handle's loop. */
sl_status sl__require_provider(const sl_provider *provider, sl_error *err);
sl_status sl__require_box(const sl_sandbox *box, sl_error *err);

/* The same for a call that frees the sandbox, which nothing may then be using. */
sl_status sl__require_idle(const sl_sandbox *box, sl_error *err);

/* And it is the caller's to free. */
sl_status sl__require_closable(const sl_sandbox *box, sl_error *err);

#endif
