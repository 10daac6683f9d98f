/* Between profile.c, which decides what is shown and when, and the styles, which word it. */
#ifndef SL_FEEDBACK_STYLE_H
#define SL_FEEDBACK_STYLE_H

#include "runtime/buffer.h"

#include <sandloop/feedback.h>

/* A run so far. */
struct sl__tally {
    char name[128];
    uint64_t total;
    uint64_t earlier; /* attempts of a resumed run that are not among those */
    uint64_t started;
    uint64_t done;
    uint64_t verdicts[SL_VERDICT_ERROR + 1];
    uint64_t elapsed_ms;
    double rate; /* attempts a second, lately; 0 until that is known */
};

/* Work that is not an attempt, such as pulling an image. */
struct sl__activity {
    char key[128];
    char message[256];
    uint64_t done;
    uint64_t total;
};

/* What was not shown. */
struct sl__omitted {
    uint64_t failures;
    uint64_t warnings;
    uint64_t lines; /* because the reader had stalled */
};

struct sl__page {
    struct sl__buffer text;
    bool colour;
};

/* Each appends whole lines. */
struct sl__style {
    void (*run_started)(struct sl__page *page, const struct sl__tally *tally);
    void (*heartbeat)(struct sl__page *page, const struct sl__tally *tally);
    void (*run_ended)(struct sl__page *page, const struct sl__tally *tally); /* may be NULL */
    void (*activity)(struct sl__page *page, const struct sl__activity *activity);
    void (*failure)(struct sl__page *page, const sl_event *event);
    void (*warning)(struct sl__page *page, const sl_event *event); /* again, if it was repeated */
    void (*omitted)(struct sl__page *page, const struct sl__omitted *omitted);
};

extern const struct sl__style sl__human_style;
extern const struct sl__style sl__plain_style;

/* The lines that `human` redraws on a terminal: at most `columns` wide, and with no newline. */
void sl__draw_run(struct sl__page *page, const struct sl__tally *tally, size_t columns);
void sl__draw_activity(struct sl__page *page, const struct sl__activity *activity, size_t columns);

#endif
