/* write_manual FORMAT FILE */
#include "manual.h"

#include "runtime/util.h"

#include <stdio.h>

static const struct {
    const char *name;
    void (*write)(void);
} formats[] = {
    {"man", write_man_page},
    {"bash", write_bash_completion},
    {"zsh", write_zsh_completion},
    {"fish", write_fish_completion},
};

static int write_file(const char *path, void (*write)(void))
{
    if (freopen(path, "w", stdout)) {
        write();
        if (fflush(stdout) == 0 && !ferror(stdout))
            return 0;
    }
    perror(path);
    return 1;
}

int main(int argc, char **argv)
{
    for (size_t i = 0; argc == 3 && i < SL_COUNT(formats); i++) {
        if (sl__same(argv[1], formats[i].name))
            return write_file(argv[2], formats[i].write);
    }
    fputs("usage: write_manual man|bash|zsh|fish FILE\n", stderr);
    return 2;
}
