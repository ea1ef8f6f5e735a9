/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "event/shapes.h"

#include "etf/term.h"

#include <glib.h>

#define TAG ETF_ATOM_OF

const TraceShape trace_no_shape = { .kind = EVENT_NONE, .verb = "TERM" };
const TraceShape trace_unknown_shape = { .kind = EVENT_UNKNOWN, .verb = "EVENT", .from = ROLE_WHO };

/* clang-format off */

/* The columns are tag, kind, verb, elements, from and to. The search is linear, so the most
 * frequent events come first. */
static const TraceShape events[] = {
    { TAG("send"),             EVENT_SEND,       "SEND",       { ROLE_MESSAGE, ROLE_TO },  ROLE_WHO,    ROLE_TO },
    { TAG("receive"),          EVENT_RECEIVE,    "RECV",       { ROLE_MESSAGE },           ROLE_NONE,   ROLE_WHO },
    { TAG("took"),             EVENT_TOOK,       "TOOK",       { ROLE_MESSAGE },           ROLE_NONE,   ROLE_WHO },
    { TAG("call"),             EVENT_CALL,       "ENTER",      { ROLE_MFA },               ROLE_WHO,    ROLE_NONE },
    { TAG("return_from"),      EVENT_RETURN,     "RETURN",     { ROLE_MFA, ROLE_RESULT },  ROLE_WHO,    ROLE_NONE },
    { TAG("return_to"),        EVENT_RETURN_TO,  "RETURN TO",  { ROLE_MFA },               ROLE_WHO,    ROLE_NONE },
    { TAG("exception_from"),   EVENT_EXCEPTION,  "RAISE",      { ROLE_MFA, ROLE_REASON },  ROLE_WHO,    ROLE_NONE },
    { TAG("in"),               EVENT_IN,         "IN",         { ROLE_MFA },               ROLE_WHO,    ROLE_NONE },
    { TAG("out"),              EVENT_OUT,        "OUT",        { ROLE_MFA },               ROLE_WHO,    ROLE_NONE },
    { TAG("spawn"),            EVENT_SPAWN,      "SPAWN",      { ROLE_CHILD, ROLE_MFA },   ROLE_WHO,    ROLE_CHILD },
    { TAG("spawned"),          EVENT_SPAWNED,    "SPAWNED",    { ROLE_PARENT, ROLE_MFA },  ROLE_PARENT, ROLE_WHO },
    { TAG("exit"),             EVENT_EXIT,       "EXIT",       { ROLE_REASON },            ROLE_WHO,    ROLE_NONE },
    { TAG("link"),             EVENT_LINK,       "LINK",       { ROLE_PEER },              ROLE_WHO,    ROLE_PEER },
    { TAG("unlink"),           EVENT_UNLINK,     "UNLINK",     { ROLE_PEER },              ROLE_WHO,    ROLE_PEER },
    { TAG("getting_linked"),   EVENT_LINK,       "LINKED",     { ROLE_PEER },              ROLE_PEER,   ROLE_WHO },
    { TAG("getting_unlinked"), EVENT_UNLINK,     "UNLINKED",   { ROLE_PEER },              ROLE_PEER,   ROLE_WHO },
    { TAG("gc_minor_start"),   EVENT_GC_START,   "GC MINOR",   { ROLE_HEAP },              ROLE_WHO,    ROLE_NONE },
    { TAG("gc_minor_end"),     EVENT_GC_END,     "GC DONE",    { ROLE_HEAP },              ROLE_WHO,    ROLE_NONE },
    { TAG("gc_major_start"),   EVENT_GC_START,   "GC MAJOR",   { ROLE_HEAP },              ROLE_WHO,    ROLE_NONE },
    { TAG("gc_major_end"),     EVENT_GC_END,     "GC DONE",    { ROLE_HEAP },              ROLE_WHO,    ROLE_NONE },
    { TAG("gc_start"),         EVENT_GC_START,   "GC",         { ROLE_HEAP },              ROLE_WHO,    ROLE_NONE },
    { TAG("gc_end"),           EVENT_GC_END,     "GC DONE",    { ROLE_HEAP },              ROLE_WHO,    ROLE_NONE },
    { TAG("gc_max_heap_size"), EVENT_GC_LIMIT,   "HEAP LIMIT", { ROLE_HEAP },              ROLE_WHO,    ROLE_NONE },
    { TAG("register"),         EVENT_REGISTER,   "REGISTER",   { ROLE_NAME },              ROLE_WHO,    ROLE_NONE },
    { TAG("unregister"),       EVENT_UNREGISTER, "UNREGISTER", { ROLE_NAME },              ROLE_WHO,    ROLE_NONE },
    { TAG("in_exiting"),       EVENT_IN,         "IN EXITING", { ROLE_MFA },               ROLE_WHO,    ROLE_NONE },
    { TAG("out_exiting"),      EVENT_OUT,        "OUT EXITING", { ROLE_MFA },              ROLE_WHO,    ROLE_NONE },
    { TAG("out_exited"),       EVENT_OUT,        "OUT EXITED", { ROLE_MFA },               ROLE_WHO,    ROLE_NONE },
    { TAG("open"),             EVENT_OPEN,       "OPEN",       { ROLE_OWNER, ROLE_DRIVER }, ROLE_OWNER, ROLE_WHO },
    { TAG("closed"),           EVENT_CLOSED,     "CLOSED",     { ROLE_REASON },            ROLE_WHO,    ROLE_NONE },
    { TAG("log"),              EVENT_LOG,        "LOG",        { ROLE_LEVEL, ROLE_TEXT },  ROLE_WHO,    ROLE_NONE },
    { TAG("wrote"),            EVENT_WROTE,      "WROTE",      { ROLE_SOCKET, ROLE_DATA }, ROLE_WHO,    ROLE_NONE },
    { TAG("socket"),           EVENT_SOCKET,     "SOCKET",     { ROLE_SOCKET, ROLE_DETAILS }, ROLE_WHO, ROLE_NONE },
    { TAG("send_to_non_existing_process"),
                               EVENT_SEND_TO_DEAD, "SEND",     { ROLE_MESSAGE, ROLE_TO },  ROLE_WHO,    ROLE_TO },
};

#define SEQ_ELEMENTS { ROLE_SERIAL, ROLE_FROM, ROLE_TO, ROLE_MESSAGE }
static const TraceShape seq_kinds[] = {
    { TAG("send"),    EVENT_SEQ_SEND,    "SEQ SEND",  SEQ_ELEMENTS, ROLE_FROM, ROLE_TO },
    { TAG("receive"), EVENT_SEQ_RECEIVE, "SEQ RECV",  SEQ_ELEMENTS, ROLE_FROM, ROLE_TO },
    { TAG("print"),   EVENT_SEQ_PRINT,   "SEQ PRINT", { ROLE_SERIAL, ROLE_FROM, ROLE_NONE, ROLE_MESSAGE }, ROLE_FROM, ROLE_NONE },
};

/* A new name here also belongs in framing/record_names.c, or recovery will not look for it. */
static const TraceShape records[] = {
    { TAG("profile"),       EVENT_PROFILE, "PROFILE",       { ROLE_WHO, ROLE_STATE, ROLE_MFA, ROLE_TIME }, ROLE_WHO, ROLE_NONE },
    { TAG("profile"),       EVENT_PROFILE, "PROFILE",       { ROLE_NONE, ROLE_SCHEDULER, ROLE_STATE, ROLE_AMOUNT, ROLE_TIME }, ROLE_NONE, ROLE_NONE },
    { TAG("profile_start"), EVENT_PROFILE, "PROFILE START", { ROLE_TIME },   ROLE_NONE, ROLE_NONE },
    { TAG("profile_stop"),  EVENT_PROFILE, "PROFILE STOP",  { ROLE_TIME },   ROLE_NONE, ROLE_NONE },
    { TAG("drop"),          EVENT_DROP,    "DROP",          { ROLE_AMOUNT }, ROLE_NONE, ROLE_NONE },
    { TAG("probe"),         EVENT_PROBE,   "PROBE",         { ROLE_PROBE, ROLE_FROM, ROLE_TO, ROLE_DETAILS, ROLE_TIME }, ROLE_FROM, ROLE_TO },
    { TAG("probe"),         EVENT_PROBE,   "PROBE",         { ROLE_PROBE, ROLE_FROM, ROLE_TO, ROLE_DETAILS, ROLE_MESSAGE, ROLE_TIME }, ROLE_FROM, ROLE_TO },
    { TAG("lost"),          EVENT_LOST,    "LOST",          { ROLE_REASON }, ROLE_NONE, ROLE_NONE },
    { TAG("lost_on"),       EVENT_LOST_ON, "LOST ON",       { ROLE_NODE },   ROLE_NONE, ROLE_NONE },
    { TAG("lost_until"),    EVENT_LOST_UNTIL, "LOST UNTIL HERE", { ROLE_TIME }, ROLE_NONE, ROLE_NONE },
    { TAG("recording"),     EVENT_RECORDING, "RECORDING",   { ROLE_NODE, ROLE_DETAILS, ROLE_TIME }, ROLE_NONE, ROLE_NONE },
    { TAG("stopped"),       EVENT_STOPPED, "STOPPED",       { ROLE_NODE, ROLE_TIME }, ROLE_NONE, ROLE_NONE },
    { TAG("process"),       EVENT_PROCESS, "PROCESS",       { ROLE_WHO, ROLE_DETAILS, ROLE_TIME }, ROLE_WHO, ROLE_NONE },
    { TAG("mailbox"),       EVENT_MAILBOX, "MAILBOX",       { ROLE_WHO, ROLE_AMOUNT, ROLE_TIME }, ROLE_WHO, ROLE_NONE },
    { TAG("waiting"),       EVENT_WAITING, "WAITING",       { ROLE_WHO, ROLE_TO, ROLE_DETAILS, ROLE_TIME }, ROLE_WHO, ROLE_TO },
    { TAG("waiting"),       EVENT_WAITING, "WAITING",       { ROLE_WHO, ROLE_DETAILS, ROLE_TIME }, ROLE_WHO, ROLE_NONE },
    { TAG("stack"),         EVENT_STACK,   "STACK",         { ROLE_WHO, ROLE_DETAILS, ROLE_TIME }, ROLE_WHO, ROLE_NONE },
    { TAG("notice"),        EVENT_NOTICE,  "NOTICE",        { ROLE_TEXT },   ROLE_NONE, ROLE_NONE },
    { TAG("name"),          EVENT_NAME,    "NAME",          { ROLE_WHO, ROLE_NAME }, ROLE_WHO, ROLE_NONE },
    { TAG("name"),          EVENT_NAME,    "NAME",          { ROLE_WHO, ROLE_NAME, ROLE_TIME }, ROLE_WHO, ROLE_NONE },
};

/* clang-format on */

static const TraceShape *find(const TraceShape *shapes, size_t count, EtfAtom tag)
{
    for (size_t i = 0; i < count; i++) {
        if (etf_atom_is_ascii(tag, shapes[i].tag))
            return &shapes[i];
    }
    return NULL;
}

const TraceShape *trace_event_shape(EtfAtom tag)
{
    const TraceShape *shape = find(events, G_N_ELEMENTS(events), tag);
    return shape ? shape : &trace_unknown_shape;
}

const TraceShape *trace_seq_shape(EtfAtom kind)
{
    return find(seq_kinds, G_N_ELEMENTS(seq_kinds), kind);
}

const TraceShape *trace_record_shape(EtfAtom name, size_t arity)
{
    for (size_t i = 0; i < G_N_ELEMENTS(records); i++) {
        if (etf_atom_is_ascii(name, records[i].tag) && 1 + trace_shape_size(&records[i]) == arity)
            return &records[i];
    }
    return NULL;
}

size_t trace_shape_size(const TraceShape *shape)
{
    size_t size = TRACE_MOST_ROLES;
    while (size > 0 && shape->elements[size - 1] == ROLE_NONE)
        size--;
    return size;
}

const char *trace_role_name(TraceRole role)
{
    static const char *const names[ROLE_COUNT] = {
        [ROLE_WHO] = "Process",
        [ROLE_TAG] = "Event",
        [ROLE_FROM] = "From",
        [ROLE_TO] = "To",
        [ROLE_CHILD] = "Child",
        [ROLE_PARENT] = "Parent",
        [ROLE_PEER] = "Other party",
        [ROLE_OWNER] = "Owner",
        [ROLE_MESSAGE] = "Message",
        [ROLE_MFA] = "Function",
        [ROLE_RESULT] = "Result",
        [ROLE_CLASS] = "Class",
        [ROLE_REASON] = "Reason",
        [ROLE_NAME] = "Name",
        [ROLE_NODE] = "Node",
        [ROLE_HEAP] = "Heap",
        [ROLE_DRIVER] = "Driver",
        [ROLE_LABEL] = "Label",
        [ROLE_SERIAL] = "Serial",
        [ROLE_STATE] = "State",
        [ROLE_AMOUNT] = "Count",
        [ROLE_TEXT] = "Text",
        [ROLE_SOCKET] = "Socket",
        [ROLE_DATA] = "Data",
        [ROLE_LEVEL] = "Level",
        [ROLE_SENDER] = "Sender",
        [ROLE_PROBE] = "Probe",
        [ROLE_DETAILS] = "Details",
        [ROLE_SEND_DISTANCE] = "Nanoseconds to its send",
        [ROLE_MATCH_RESULT] = "Match result",
        [ROLE_SCHEDULER] = "Scheduler",
        [ROLE_TIME] = "Time",
    };
    return names[role];
}
