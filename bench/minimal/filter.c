/* Print the seccomp filter of a local sandbox, for sandbox.c to load. Any argument asks for the one
 * that goes with sampled memory. */
#include "providers/local/seccomp.h"

#include <stdio.h>

int main(int argc, char **argv SL_UNUSED)
{
    struct sl__buffer program = {0};
    struct sl__filter_needs needs = {.sampled_memory = argc > 1};
    bool printed = sl__filter_compile(&program, needs, NULL) == SL_OK &&
                   fwrite(program.data, program.size, 1, stdout) == 1;

    sl__buffer_free(&program);
    return !printed;
}
