/* A stored checkpoint: each part of it must come out as a whole tree stream. */
#include "guest/tree.h"
#include "runtime/util.h"
#include "sandbox/checkpoint_format.h"

#include <sandloop/runtime.h>

#include <assert.h>
#include <uv.h>

static sl_status check_part(void *context SL_UNUSED, const char *path, sl_bytes tree,
                            sl_error *err SL_UNUSED)
{
    static struct sl__frame_parser parser;
    struct sl__tree_event event = {0};

    assert(*path);
    while (tree.size > 0) {
        enum sl__parsed parsed = sl__tree_parse(&event, &parser, &tree);

        assert(parsed == SL__PARSED_ONE);
    }
    assert(event.type == SL__TREE_END);
    return SL_OK;
}

static sl_status read_input(void *input, sl_error *err)
{
    return sl__read_checkpoint(*(sl_bytes *)input, check_part, NULL, SL_FOREVER, err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static sl_runtime *runtime;
    sl_bytes input = {(const char *)data, size};

    if (!runtime)
        sl_runtime_open(&runtime, uv_default_loop(), NULL);
    sl_task_start(NULL, runtime, read_input, NULL, &input, NULL);
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    return 0;
}
