/* The files of page/, which the build embeds. */
#ifndef SL_SWEEP_REPORT_ASSETS_H
#define SL_SWEEP_REPORT_ASSETS_H

extern const char sl__page_body[] __attribute__((visibility("hidden")));
extern const char sl__page_style[] __attribute__((visibility("hidden")));
extern const char sl__page_script[] __attribute__((visibility("hidden")));

#endif
