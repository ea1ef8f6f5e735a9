/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/requests/backlog.h"

typedef struct {
    ProcessId server; /* NO_PROCESS unless the request is waiting */
    RequestId next;
} Place;

typedef struct {
    RequestId oldest, newest;
} Line;

ROW_ACCESSORS(Backlog, places, RequestId, Place, place_of, edit_place);
ROW_ACCESSORS(Backlog, lines, ProcessId, Line, line_of, edit_line);

void backlog_clear(Backlog *backlog)
{
    rows_clear(&backlog->places);
    rows_clear(&backlog->lines);
}

void backlog_add(Backlog *backlog, ProcessId server, RequestId request)
{
    assert(!place_of(backlog, request)->server);
    Line *line = edit_line(backlog, server);
    *edit_place(backlog, request) = (Place){ .server = server };
    if (line->newest)
        edit_place(backlog, line->newest)->next = request;
    else
        line->oldest = request;
    line->newest = request;
}

bool backlog_pass(Backlog *backlog, RequestId request)
{
    ProcessId server = place_of(backlog, request)->server;
    if (!server)
        return false;
    Line *line = edit_line(backlog, server);
    while (place_of(backlog, request)->server) {
        Place *passed = edit_place(backlog, line->oldest);
        assert(passed->server == server);
        line->oldest = passed->next;
        *passed = (Place){ 0 };
    }
    if (!line->oldest)
        line->newest = NO_REQUEST;
    return true;
}

RequestId backlog_oldest(const Backlog *backlog, ProcessId server)
{
    return line_of(backlog, server)->oldest;
}

RequestId backlog_newest(const Backlog *backlog, ProcessId server)
{
    return line_of(backlog, server)->newest;
}

RequestId backlog_next(const Backlog *backlog, RequestId request)
{
    return place_of(backlog, request)->next;
}
