/* What the client needs of a stream, beyond net/http.h. */
#ifndef SL_NET_HTTP_STREAM_H
#define SL_NET_HTTP_STREAM_H

#include "net/http_request.h"
#include "net/pool.h"

/* sl__http_start() for a request that has been planned. */
sl_status sl__http_stream_open(struct sl__http_stream **out, struct sl__lane *lane,
                               const struct sl__http_plan *plan, sl_deadline deadline,
                               sl_error *err);

/* Wait for the whole reply, hand it over, and close the stream whatever happens.
 * *switched gets the connection if the reply was an upgrade, and NULL otherwise. */
sl_status sl__http_stream_collect(struct sl__http_response *out, struct sl__conn **switched,
                                  struct sl__http_stream *stream, sl_deadline deadline,
                                  sl_error *err);

#endif
