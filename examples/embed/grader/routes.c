#include "routes.h"

#include "attempt.h"
#include "connection.h"

#include <inttypes.h>
#include <stdio.h>

static void grade(struct connection *connection)
{
    const struct server *server = connection->server;

    if (connection->request.from_browser)
        connection_refuse(connection, "403 Forbidden", "Web pages may not submit answers.\n");
    else if (server->tally.admitted >= server->options.jobs + server->options.queue)
        connection_refuse(connection, "503 Service Unavailable", "The queue is full.\n");
    else if (!attempt_start(connection))
        connection_refuse(connection, "503 Service Unavailable", "Out of memory.\n");
}

static void show_stats(struct connection *connection)
{
    const struct server *server = connection->server;
    const struct tally *tally = &server->tally;
    char json[512];

    snprintf(json, sizeof json,
             "{\"queued\": %" PRIu64 ", \"running\": %" PRIu64 ", \"passed\": %" PRIu64
             ", \"failed\": %" PRIu64 ", \"timeout\": %" PRIu64 ", \"error\": %" PRIu64
             ", \"abandoned\": %" PRIu64 ", \"connections\": %" PRIu64
             ", \"timer_late_p99_us\": %" PRIu64 "}\n",
             tally->admitted - tally->running, tally->running, tally->verdicts[SL_VERDICT_PASSED],
             tally->verdicts[SL_VERDICT_FAILED], tally->verdicts[SL_VERDICT_TIMEOUT],
             tally->verdicts[SL_VERDICT_ERROR], tally->abandoned, server->connection_count,
             pulse_lateness_us(&server->pulse, 99));
    connection_reply(connection, "200 OK", "application/json", json);
}

void route(struct connection *connection)
{
    const struct request *request = &connection->request;

    if (request->state == REQUEST_MALFORMED)
        connection_refuse(connection, "400 Bad Request", "That is not HTTP/1.\n");
    else if (request->state == REQUEST_HEAD_TOO_LARGE)
        connection_refuse(connection, "431 Request Header Fields Too Large",
                          "The head may have 16 KiB.\n");
    else if (request->state == REQUEST_BODY_TOO_LARGE)
        connection_refuse(connection, "413 Content Too Large", "An answer may have 1 MiB.\n");
    else if (request->state == REQUEST_NO_MEMORY)
        connection_refuse(connection, "503 Service Unavailable", "Out of memory.\n");
    else if (request_is(request, HTTP_POST, "/grade"))
        grade(connection);
    else if (request_is(request, HTTP_GET, "/stats"))
        show_stats(connection);
    else
        connection_refuse(connection, "404 Not Found", "There are POST /grade and GET /stats.\n");
}
