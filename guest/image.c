#include "image.h"

__asm__(".pushsection .rodata\n"
        ".hidden sl__guest_start, sl__guest_end\n"
        "sl__guest_start: .incbin \"" SL_GUEST_FILE "\"\n"
        "sl__guest_end:\n"
        ".popsection");

extern const char sl__guest_start[] __attribute__((visibility("hidden")));
extern const char sl__guest_end[] __attribute__((visibility("hidden")));

sl_bytes sl__guest_image(void)
{
    return (sl_bytes){sl__guest_start, (uintptr_t)sl__guest_end - (uintptr_t)sl__guest_start};
}
