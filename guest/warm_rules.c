#include "warm_rules.h"

#include <string.h>

/* How the names begin that the loader, libc, Python or a numerical library read only once. */
static const char *const read_at_start[] = {
    "PYTHON",          "LD_",     "LC_",       "LANG=", "LOCPATH=",
    "GLIBC_TUNABLES=", "MALLOC_", "PATH=",     "HOME=", "TZ=",
    "TZDIR=",          "OMP_",    "OPENBLAS_", "MKL_",  NULL,
};

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool is_made_of(const char *text, const char *characters)
{
    return text[strspn(text, characters)] == '\0';
}

static bool is_python(const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;

    return starts_with(name, "python") && is_made_of(name + strlen("python"), "0123456789.");
}

/* How many words the option at `argv` takes, or 0 if it is not one that a fork keeps. */
static size_t option_words(const char *const *argv)
{
    const char *word = *argv;

    if (word[0] != '-' || word[1] == '\0')
        return 0;
    if (word[1] == 'W' || word[1] == 'X')
        return word[2] == '\0' && argv[1] ? 2 : 1;
    return is_made_of(word + 1, "bBEIOPqsSu");
}

static size_t interpreter_words(const char *const *argv)
{
    size_t count = 1;

    for (size_t taken; argv[count] && (taken = option_words(argv + count));)
        count += taken;
    return count;
}

static const char *program_obstacle(const char *const *program)
{
    const char *word = *program;

    if (!word)
        return "it names no program";
    if (strcmp(word, "-c") == 0 || strcmp(word, "-m") == 0)
        return program[1] ? NULL : "it names no program";
    if (word[0] == '-')
        return word[1] ? "it has an option that a warm Python does not take" : NULL;

    const char *suffix = strrchr(word, '.');
    return suffix && strcmp(suffix, ".py") == 0 ? NULL : "its script's name does not end in .py";
}

const char *sl__warm_split(size_t *count, const char *const *argv)
{
    *count = 0;
    if (!argv || !*argv || !is_python(*argv))
        return "it does not start with python3";
    *count = interpreter_words(argv);
    return program_obstacle(argv + *count);
}

const char *sl__warm_argv_obstacle(const char *const *parent, const char *const *argv)
{
    size_t count;
    const char *obstacle = sl__warm_split(&count, argv);
    bool same = !obstacle && parent && *parent && interpreter_words(parent) == count;

    for (size_t i = 0; same && i < count; i++)
        same = strcmp(parent[i], argv[i]) == 0;
    return obstacle || same ? obstacle : "its interpreter or options are not the warm one's";
}

const char *sl__warm_in_force(const char *const *list, const char *pair)
{
    size_t key_size = strcspn(pair, "=") + 1;
    const char *found = "";

    for (; list && *list; list++)
        found = strncmp(*list, pair, key_size) == 0 ? *list : found;
    return found;
}

static bool is_read_at_start(const char *pair)
{
    const char *const *start = read_at_start;

    while (*start && !starts_with(pair, *start))
        start++;
    return *start != NULL;
}

const char *sl__warm_env_obstacle(const char *const *parent, const char *const *env)
{
    for (const char *const *pair = parent; pair && *pair; pair++) {
        if (strcmp(sl__warm_in_force(parent, *pair), sl__warm_in_force(env, *pair)) != 0)
            return *pair;
    }
    for (const char *const *pair = env; pair && *pair; pair++) {
        if (is_read_at_start(*pair) && !*sl__warm_in_force(parent, *pair))
            return *pair;
    }
    return NULL;
}
