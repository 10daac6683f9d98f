#include "sweep/report/assets.h"

#define FILE_OF(name) ".incbin \"" SL_PAGE_FOLDER "/" name "\"\n"
#define EMBED(symbol, files)                                                                       \
    __asm__(".pushsection .rodata\n"                                                               \
            ".global " #symbol "\n"                                                                \
            ".hidden " #symbol "\n" #symbol ":\n" files ".byte 0\n"                                \
            ".popsection")

EMBED(sl__page_body, FILE_OF("page.html"));
EMBED(sl__page_style, FILE_OF("page.css"));
EMBED(sl__page_script, FILE_OF("data.js") FILE_OF("grid.js") FILE_OF("plots.js")
                           FILE_OF("attempts.js") FILE_OF("main.js"));
