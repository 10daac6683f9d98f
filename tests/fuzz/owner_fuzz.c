/* A label that parses names a possible process, and has one spelling. */
#include "sandbox/owner.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *label = strndup((const char *)data, size);
    struct sl__owner owner;

    if (label && sl__owner_parse(&owner, label)) {
        assert(owner.pid > 0 && owner.pid <= INT32_MAX);
        assert(strcmp(sl__owner_format(&owner).text, label) == 0);
    }
    free(label);
    return 0;
}
