/* Any template file, alone and over a built-in one, as far as its Dockerfile. */
#include "formats/yaml_reader.h"
#include "providers/docker/recipe_image.h"
#include "sweep/recipe_file.h"

#include <assert.h>

static void check(const struct sl__value *file, const char *agent, struct sl__arena *arena)
{
    struct sl__recipe_chain chain = {{file}, 1, sl__agent_template_find(agent)};
    struct sl__buffer text = {0};
    struct sl__recipe recipe;
    sl_error err;
    sl_status rc = sl__recipe_compose(&recipe, arena, &chain, &err);

    assert(rc == SL_OK || (rc == SL_ETEMPLATE && strncmp(err.message, "t.yaml", 6) == 0));
    if (rc == SL_OK && sl__recipe_dockerfile(&text, &recipe, NULL) == SL_OK)
        assert(!strstr(text.data, "\nFROM") && !strstr(text.data, "\\\n"));
    sl__buffer_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct sl__yaml_source source = {{"t.yaml", 1}, SL_ETEMPLATE};
    struct sl__arena arena = {0};
    struct sl__value *file;

    if (sl__yaml_parse(&file, &arena, (sl_bytes){(const char *)data, size}, source, NULL) ==
        SL_OK) {
        check(file, "", &arena);
        check(file, "bub", &arena);
    }
    sl__arena_free(&arena);
    return 0;
}
