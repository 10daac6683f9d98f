/* Whatever a command writes, its sign is UTF-8, and in XML it opens no element. */
#include "formats/utf8.h"
#include "sweep/report/cause.h"
#include "sweep/report/text.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    sl_bytes output = {(const char *)data, size};
    struct sl__sign sign = sl__sign_of(sl__telling_line(output));
    struct sl__buffer xml = {0};

    assert(sl__utf8_span(sl__text(sign.text)) == strlen(sign.text));
    sl__xml_attribute(&xml, "a", output);
    assert(sl__utf8_span(sl__buffer_bytes(&xml)) == strcspn(xml.data, "<"));
    sl__buffer_free(&xml);
    return 0;
}
