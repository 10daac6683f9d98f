/* Any Retry-After gives a pause of at most a day. */
#include "net/http.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct sl__http_response response = {.status = 429};
    sl_error err;

    sl__buffer_append(&response.headers, "Retry-After", sizeof "Retry-After");
    sl__buffer_append(&response.headers, data, size);
    sl__http_check(&response, sl__text(""), &err);
    assert(err.retry_after_ms <= 24 * 60 * 60 * 1000);
    sl__http_response_free(&response);
    return 0;
}
