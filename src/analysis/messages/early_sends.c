/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/messages/early_sends.h"

typedef struct {
    EventId first; /* of its run */
    EventId last;  /* of its run; kept up to date only in the first */
} Member;

ROW_ACCESSORS(EarlySends, members, EventId, Member, member_at, edit_member);

void early_sends_clear(EarlySends *early)
{
    rows_clear(&early->members);
}

void early_sends_begin(EarlySends *early, EventId send)
{
    *edit_member(early, send) = (Member){ send, send };
}

void early_sends_continue(EarlySends *early, EventId before, EventId send)
{
    EventId first = member_at(early, before)->first;
    if (!first)
        return;
    edit_member(early, send)->first = first;
    edit_member(early, first)->last = send;
}

bool early_sends_has(const EarlySends *early, EventId send)
{
    return member_at(early, send)->first != NO_EVENT;
}

EventId early_sends_last_in_run(const EarlySends *early, EventId send)
{
    return member_at(early, member_at(early, send)->first)->last;
}
