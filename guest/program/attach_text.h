/* `attach`, over a stdin and stdout that carry only text (guest/text_line.h). */
#ifndef GUEST_ATTACH_TEXT_H
#define GUEST_ATTACH_TEXT_H

#include "relay.h"

/* Lines from the host are whole records, which may come twice, so they are all number 0. Those to
 * the host count up, and an empty one breaks each silence of `heartbeat_ms`. */
int attach_text(const char *name, struct attachment attachment, uint64_t heartbeat_ms);

#endif
