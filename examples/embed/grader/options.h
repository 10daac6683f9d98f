/* The command line. */
#ifndef GRADER_OPTIONS_H
#define GRADER_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

struct options {
    const char *address;
    uint64_t port;
    const char *provider;
    const char *image;
    const char *const *command;
    uint64_t jobs;
    uint64_t queue;
    uint64_t timeout_ms;
    uint64_t patience_ms;
};

/* Prints the usage if it returns false. *out points into `argv`. */
bool options_parse(struct options *out, int argc, char **argv);

#endif
