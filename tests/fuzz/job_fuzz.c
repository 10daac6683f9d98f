/* The input is YAML, and serves as a job, as its task, and as a --set. */
#include "formats/yaml_reader.h"
#include "sweep/job.h"
#include "sweep/plan_fields.h"

#include <assert.h>

static void read_plan(struct sl__arena *arena, const struct sl__value *job,
                      const struct sl__value *task)
{
    struct sl__fields fields = {job, NULL, "0"};
    struct sl__plan plan;
    sl_error err;

    if (sl__plan_read(&plan, &(struct sl__keys){arena, "", task, &err}, job) != SL_OK)
        return;
    assert(plan.run.count == 1 && (plan.run.items->argv || plan.run.items->shell));
    sl__plan_check(&plan, &fields, &err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct sl__yaml_source source = {{"input", 1}, SL_EJOB};
    struct sl__arena arena = {0};
    const char *overrides[] = {sl__arena_bytes(&arena, (sl_bytes){(const char *)data, size}), NULL};
    struct sl__sandbox_choice choice;
    struct sl__value *job;
    sl_error err;

    if (sl__yaml_parse(&job, &arena, (sl_bytes){overrides[0], size}, source, &err) == SL_OK) {
        read_plan(&arena, job, NULL);
        read_plan(&arena, job, job);
    }
    sl__sandbox_from_overrides(&choice, &arena, overrides, &err);
    sl__arena_free(&arena);
    return 0;
}
