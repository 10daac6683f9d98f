/* Telling from stderr what went wrong, so that like failures can be grouped. */
#ifndef SL_SWEEP_REPORT_CAUSE_H
#define SL_SWEEP_REPORT_CAUSE_H

#include "runtime/util.h"

/* The line that says most: the last that names an exception, or else a compiler's first error from
 * the word "error" on, or else the last that is not blank. It points into `output`. */
sl_bytes sl__telling_line(sl_bytes output);

/* The name of the exception that `line` starts with, such as "KeyError"; or nothing. */
sl_bytes sl__exception_name(sl_bytes line);

struct sl__sign {
    char text[128];
};

/* What like lines share: the exception's name, or else the line without numbers and quotations. */
struct sl__sign sl__sign_of(sl_bytes line);

#endif
