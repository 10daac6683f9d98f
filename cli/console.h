/* The command's stdout and stderr: results go to one, progress and errors to the other. */
#ifndef SL_CLI_CONSOLE_H
#define SL_CLI_CONSOLE_H

#include "feedback/profile.h"
#include "formats/json_writer.h"

struct sl__console {
    struct sl__port *out;
    struct sl__port *err;
    struct sl__profile *profile; /* NULL once progress has ended */
    enum sl__profile_kind kind;
    bool json;
    bool colour;            /* whether results may have it */
    struct sl__buffer text; /* results that have yet to be printed */
};

/* The caller closes it, even after a failure. */
sl_status sl__console_open(struct sl__console *console, enum sl__profile_kind kind, bool json,
                           sl_error *err);

/* Waits a little for stderr. */
void sl__console_close(struct sl__console *console);

/* Show the profile's closing lines now, ahead of the results. Its sink must be out of use. */
void sl__console_end_progress(struct sl__console *console);

/* A writer of one JSON document into `text`. */
struct sl__json_writer sl__console_json(struct sl__console *console);

/* Open that document, or an item of one that is a list, with the version of its layout. */
void sl__console_begin_object(struct sl__json_writer *json);

/* Write `text` to stdout and empty it; a missing final newline is added. Waits for as long as the
 * reader takes or, after cancellation, a little. A reader that has gone is SL_ECLOSED. */
sl_status sl__console_print(struct sl__console *console, sl_error *err);

/* Queue one of many results for stdout, which sl__console_print() flushes. Waits in the same way,
 * but only while the reader is behind. */
sl_status sl__console_stream(struct sl__console *console, sl_bytes line, sl_error *err);

/* Write `text` to stderr instead. Waits a little. */
void sl__console_complain(struct sl__console *console);

/* Append an error's code, message, suggestion and docs anchor, as lines or as a JSON object. */
void sl__error_lines(struct sl__buffer *out, const sl_error *error);
void sl__error_json(struct sl__json_writer *json, const char *key, const sl_error *error);

#endif
