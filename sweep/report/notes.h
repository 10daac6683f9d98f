/* What a reader must know before trusting a merged score. */
#ifndef SL_SWEEP_REPORT_NOTES_H
#define SL_SWEEP_REPORT_NOTES_H

#include "sweep/report/merged.h"

/* Set `notes`, once all else is. */
sl_status sl__notes_take(struct sl__merged *merged, sl_error *err);

#endif
