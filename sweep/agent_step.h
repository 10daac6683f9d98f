/* A job's agent: its repository, its work, and the patch that takes that to the grader.
 * Calls wait, and a failure is that of a call, which has no verdict yet. */
#ifndef SL_SWEEP_AGENT_STEP_H
#define SL_SWEEP_AGENT_STEP_H

#include "formats/digest.h"
#include "sweep/scene.h"

/* Add what an attempt would get of the repository or the folder at `path`. */
sl_status sl__digest_repo(struct sl__digest *digest, const char *path, sl_error *err);

/* Give the options of the agent's sandbox the network that it needs. Does not wait. */
sl_status sl__agent_network(sl_sandbox_opts *opts, struct sl__scene *scene, sl_error *err);

/* Put the task's repository in the workdir. */
sl_status sl__agent_place_repo(struct sl__scene *scene, sl_error *err);

/* The phase `agent`, which ends with a verdict. Its diff is stored, even after cancellation. */
sl_status sl__agent_step(struct sl__scene *scene, sl_error *err);

/* Set a fresh sandbox up as the agent's was, and apply its diff. There may be a verdict then. */
sl_status sl__agent_replay(struct sl__scene *scene, sl_error *err);

#endif
