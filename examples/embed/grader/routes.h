/* What the service does with a request. */
#ifndef GRADER_ROUTES_H
#define GRADER_ROUTES_H

struct connection;

/* Begin the reply to a request that is complete, or that has gone wrong. */
void route(struct connection *connection);

#endif
