/* The input is a template, and also the value of its field "a". */
#include "sweep/template.h"

#include "sweep/fence.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct sl__arena arena = {0};
    sl_bytes text = {sl__arena_bytes(&arena, (sl_bytes){(const char *)data, size}), size};
    struct sl__value field = {SL_VALUE_STRING, true, {"input", 1}, sl__text("a"), text};
    struct sl__value task = {SL_VALUE_MAP, .place = field.place, .first = &field};
    struct sl__fields fields = {&task, &task, "0"};
    struct sl__template *template;
    struct sl__buffer out = {0};
    sl_error err;

    sl__fenced_code(&out, text);
    assert(out.size <= size);
    if (sl__template_compile(&template, &arena, &field, &err) == SL_OK) {
        sl_status checked = sl__template_check(template, &fields, &err);
        sl_status filled = sl__template_fill(&out, template, &fields, &err);

        assert(checked == filled);
    }
    sl__buffer_free(&out);
    sl__arena_free(&arena);
    return 0;
}
