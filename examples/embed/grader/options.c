#include "options.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_ATTEMPTS = 100 * 1000,
    DAY_MS = 24 * 60 * 60 * 1000,
};

static const char usage[] =
    "usage: grader [OPTION]... [-- COMMAND...]\n"
    "\n"
    "POST /grade puts its body in the file `answer` of a new sandbox, and runs COMMAND there\n"
    "(default: python3 answer). The answer passes if that exits with 0.\n"
    "\n"
    "  --address IP      to listen on (127.0.0.1); anyone who reaches it can run code\n"
    "  --port N          0 takes any that is free (8080)\n"
    "  --provider NAME   where sandboxes come from (local)\n"
    "  --image NAME      for a provider that needs one\n"
    "  --jobs N          attempts that run at once (4)\n"
    "  --queue N         attempts that wait for a turn; more are refused (64)\n"
    "  --timeout-ms N    for the command (10000)\n"
    "  --patience-ms N   for a client to send its request, or to take more output (10000)\n";

static bool parse_number(uint64_t *out, const char *text, uint64_t least, uint64_t most)
{
    char *end;

    *out = strtoull(text, &end, 10);
    if (*text >= '0' && *text <= '9' && *end == '\0' && *out >= least && *out <= most)
        return true;
    fprintf(stderr, "grader: %s is not a number from %ju to %ju\n", text, (uintmax_t)least,
            (uintmax_t)most);
    return false;
}

static bool set(struct options *options, int flag, const char *value)
{
    switch (flag) {
    case 'a':
        options->address = value;
        return true;
    case 'P':
        options->provider = value;
        return true;
    case 'i':
        options->image = value;
        return true;
    case 'p':
        return parse_number(&options->port, value, 0, UINT16_MAX);
    case 'j':
        return parse_number(&options->jobs, value, 1, MOST_ATTEMPTS);
    case 'q':
        return parse_number(&options->queue, value, 0, MOST_ATTEMPTS);
    case 't':
        return parse_number(&options->timeout_ms, value, 1, DAY_MS);
    case 'w':
        return parse_number(&options->patience_ms, value, 1, DAY_MS);
    default:
        return false;
    }
}

bool options_parse(struct options *out, int argc, char **argv)
{
    static const char *const python[] = {"python3", "answer", NULL};
    static const struct option flags[] = {
        {"address", required_argument, NULL, 'a'},
        {"port", required_argument, NULL, 'p'},
        {"provider", required_argument, NULL, 'P'},
        {"image", required_argument, NULL, 'i'},
        {"jobs", required_argument, NULL, 'j'},
        {"queue", required_argument, NULL, 'q'},
        {"timeout-ms", required_argument, NULL, 't'},
        {"patience-ms", required_argument, NULL, 'w'},
        {"help", no_argument, NULL, 'h'},
        {NULL, 0, NULL, 0},
    };

    *out = (struct options){
        .address = "127.0.0.1",
        .port = 8080,
        .provider = "local",
        .jobs = 4,
        .queue = 64,
        .timeout_ms = 10000,
        .patience_ms = 10000,
    };
    for (int flag; (flag = getopt_long(argc, argv, "+", flags, NULL)) != -1;) {
        if (!set(out, flag, optarg)) {
            fputs(usage, stderr);
            return false;
        }
    }
    out->command = optind < argc ? (const char *const *)argv + optind : python;
    return true;
}
