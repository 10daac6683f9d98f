/* Whatever a plugin prints, or has for a manifest, is understood or refused. */
#include "formats/yaml_reader.h"
#include "providers/plugin/manifest.h"
#include "providers/plugin/messages.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct sl__yaml_source source = {{"manifest", 1}, SL_EPLUGIN_MANIFEST};
    sl_bytes text = {(const char *)data, size};
    struct sl__plugin_manifest manifest;
    struct sl__plugin_message message;
    struct sl__arena arena = {0};
    struct sl__value *tree;
    sl_error err;

    if (sl__plugin_message_parse(&message, text) == SL_OK && message.error)
        assert(sl__plugin_error(message.error, (const char *[]){"key=ab", NULL}, &err) != SL_OK);
    sl__arena_free(&message.arena);

    if (sl__yaml_parse(&tree, &arena, text, source, &err) == SL_OK &&
        sl__plugin_manifest_read(&manifest, tree, &arena, &err) == SL_OK)
        assert(sl__is_plugin_name(manifest.driver.name) && manifest.command[0]);
    sl__arena_free(&arena);
    return 0;
}
