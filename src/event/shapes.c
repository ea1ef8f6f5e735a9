/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "event/shapes.h"

#include "etf/term.h"

#include <glib.h>

#define TAG ETF_ATOM_OF

const TraceShape trace_no_shape = { .kind = EVENT_NONE, .verb = "TERM" };
const TraceShape trace_unknown_shape = { .kind = EVENT_UNKNOWN,
                                         .verb = "EVENT",
                                         .from = ELEMENT_WHO };

/* clang-format off */

/* The columns are tag, kind, verb, elements, from and to. The search is linear, so the most
 * frequent events come first. */
static const TraceShape events[] = {
    { TAG("send"),             EVENT_SEND,       "SEND",       { ELEMENT_MESSAGE, ELEMENT_TO },  ELEMENT_WHO,    ELEMENT_TO },
    { TAG("receive"),          EVENT_RECEIVE,    "RECV",       { ELEMENT_MESSAGE },           ELEMENT_NONE,   ELEMENT_WHO },
    { TAG("took"),             EVENT_TOOK,       "TOOK",       { ELEMENT_MESSAGE },           ELEMENT_NONE,   ELEMENT_WHO },
    { TAG("call"),             EVENT_CALL,       "ENTER",      { ELEMENT_MFA },               ELEMENT_WHO,    ELEMENT_NONE },
    { TAG("return_from"),      EVENT_RETURN,     "RETURN",     { ELEMENT_MFA, ELEMENT_RESULT },  ELEMENT_WHO,    ELEMENT_NONE },
    { TAG("return_to"),        EVENT_RETURN_TO,  "RETURN TO",  { ELEMENT_MFA },               ELEMENT_WHO,    ELEMENT_NONE },
    { TAG("exception_from"),   EVENT_EXCEPTION,  "RAISE",      { ELEMENT_MFA, ELEMENT_REASON },  ELEMENT_WHO,    ELEMENT_NONE },
    { TAG("in"),               EVENT_IN,         "IN",         { ELEMENT_MFA },               ELEMENT_WHO,    ELEMENT_NONE },
    { TAG("out"),              EVENT_OUT,        "OUT",        { ELEMENT_MFA },               ELEMENT_WHO,    ELEMENT_NONE },
    { TAG("spawn"),            EVENT_SPAWN,      "SPAWN",      { ELEMENT_CHILD, ELEMENT_MFA },   ELEMENT_WHO,    ELEMENT_CHILD },
    { TAG("spawned"),          EVENT_SPAWNED,    "SPAWNED",    { ELEMENT_PARENT, ELEMENT_MFA },  ELEMENT_PARENT, ELEMENT_WHO },
    { TAG("exit"),             EVENT_EXIT,       "EXIT",       { ELEMENT_REASON },            ELEMENT_WHO,    ELEMENT_NONE },
    { TAG("link"),             EVENT_LINK,       "LINK",       { ELEMENT_PEER },              ELEMENT_WHO,    ELEMENT_PEER },
    { TAG("unlink"),           EVENT_UNLINK,     "UNLINK",     { ELEMENT_PEER },              ELEMENT_WHO,    ELEMENT_PEER },
    { TAG("getting_linked"),   EVENT_LINK,       "LINKED",     { ELEMENT_PEER },              ELEMENT_PEER,   ELEMENT_WHO },
    { TAG("getting_unlinked"), EVENT_UNLINK,     "UNLINKED",   { ELEMENT_PEER },              ELEMENT_PEER,   ELEMENT_WHO },
    { TAG("gc_minor_start"),   EVENT_GC_START,   "GC MINOR",   { ELEMENT_HEAP },              ELEMENT_WHO,    ELEMENT_NONE },
    { TAG("gc_minor_end"),     EVENT_GC_END,     "GC DONE",    { ELEMENT_HEAP },              ELEMENT_WHO,    ELEMENT_NONE },
    { TAG("gc_major_start"),   EVENT_GC_START,   "GC MAJOR",   { ELEMENT_HEAP },              ELEMENT_WHO,    ELEMENT_NONE },
    { TAG("gc_major_end"),     EVENT_GC_END,     "GC DONE",    { ELEMENT_HEAP },              ELEMENT_WHO,    ELEMENT_NONE },
    { TAG("gc_start"),         EVENT_GC_START,   "GC",         { ELEMENT_HEAP },              ELEMENT_WHO,    ELEMENT_NONE },
    { TAG("gc_end"),           EVENT_GC_END,     "GC DONE",    { ELEMENT_HEAP },              ELEMENT_WHO,    ELEMENT_NONE },
    { TAG("gc_max_heap_size"), EVENT_GC_LIMIT,   "HEAP LIMIT", { ELEMENT_HEAP },              ELEMENT_WHO,    ELEMENT_NONE },
    { TAG("register"),         EVENT_REGISTER,   "REGISTER",   { ELEMENT_NAME },              ELEMENT_WHO,    ELEMENT_NONE },
    { TAG("unregister"),       EVENT_UNREGISTER, "UNREGISTER", { ELEMENT_NAME },              ELEMENT_WHO,    ELEMENT_NONE },
    { TAG("in_exiting"),       EVENT_IN,         "IN EXITING", { ELEMENT_MFA },               ELEMENT_WHO,    ELEMENT_NONE },
    { TAG("out_exiting"),      EVENT_OUT,        "OUT EXITING", { ELEMENT_MFA },              ELEMENT_WHO,    ELEMENT_NONE },
    { TAG("out_exited"),       EVENT_OUT,        "OUT EXITED", { ELEMENT_MFA },               ELEMENT_WHO,    ELEMENT_NONE },
    { TAG("open"),             EVENT_OPEN,       "OPEN",       { ELEMENT_OWNER, ELEMENT_DRIVER }, ELEMENT_OWNER, ELEMENT_WHO },
    { TAG("closed"),           EVENT_CLOSED,     "CLOSED",     { ELEMENT_REASON },            ELEMENT_WHO,    ELEMENT_NONE },
    { TAG("log"),              EVENT_LOG,        "LOG",        { ELEMENT_LEVEL, ELEMENT_TEXT },  ELEMENT_WHO,    ELEMENT_NONE },
    { TAG("telemetry"),        EVENT_TELEMETRY,  "TELEMETRY",  { ELEMENT_NAME, ELEMENT_DETAILS }, ELEMENT_WHO,   ELEMENT_NONE },
    { TAG("wrote"),            EVENT_WROTE,      "WROTE",      { ELEMENT_SOCKET, ELEMENT_DATA }, ELEMENT_WHO,    ELEMENT_NONE },
    { TAG("read"),             EVENT_READ,       "READ",       { ELEMENT_SOCKET, ELEMENT_DATA }, ELEMENT_WHO,    ELEMENT_NONE },
    { TAG("socket"),           EVENT_SOCKET,     "SOCKET",     { ELEMENT_SOCKET, ELEMENT_DETAILS }, ELEMENT_WHO, ELEMENT_NONE },
    { TAG("postponed"),        EVENT_POSTPONED,  "POSTPONED",  { ELEMENT_STATE },             ELEMENT_WHO,    ELEMENT_NONE },
    { TAG("state"),            EVENT_STATE,      "STATE",      { ELEMENT_STATE, ELEMENT_DETAILS }, ELEMENT_WHO,  ELEMENT_NONE },
    { TAG("signal"),           EVENT_SIGNAL,     "SIGNAL",     { ELEMENT_TO, ELEMENT_REASON },   ELEMENT_WHO,    ELEMENT_TO },
    { TAG("table_new"),        EVENT_TABLE_NEW,  "NEW TABLE",  { ELEMENT_TABLE },             ELEMENT_WHO,    ELEMENT_NONE },
    { TAG("table_delete"),     EVENT_TABLE_END,  "DELETE TABLE", { ELEMENT_TABLE },           ELEMENT_WHO,    ELEMENT_NONE },
    { TAG("table_rename"),     EVENT_TABLE_END,  "RENAME TABLE", { ELEMENT_TABLE },           ELEMENT_WHO,    ELEMENT_NONE },
    { TAG("send_to_non_existing_process"),
                               EVENT_SEND_TO_DEAD, "SEND",     { ELEMENT_MESSAGE, ELEMENT_TO },  ELEMENT_WHO,    ELEMENT_TO },
};

#define SEQ_ELEMENTS { ELEMENT_SERIAL, ELEMENT_FROM, ELEMENT_TO, ELEMENT_MESSAGE }
static const TraceShape seq_kinds[] = {
    { TAG("send"),    EVENT_SEQ_SEND,    "SEQ SEND",  SEQ_ELEMENTS, ELEMENT_FROM, ELEMENT_TO },
    { TAG("receive"), EVENT_SEQ_RECEIVE, "SEQ RECV",  SEQ_ELEMENTS, ELEMENT_FROM, ELEMENT_TO },
    { TAG("print"),   EVENT_SEQ_PRINT,   "SEQ PRINT", { ELEMENT_SERIAL, ELEMENT_FROM, ELEMENT_NONE, ELEMENT_MESSAGE }, ELEMENT_FROM, ELEMENT_NONE },
};

/* A new name here also belongs in framing/record_names.c, or recovery will not look for it. */
static const TraceShape records[] = {
    { TAG("profile"),       EVENT_PROFILE, "PROFILE",       { ELEMENT_WHO, ELEMENT_STATE, ELEMENT_MFA, ELEMENT_TIME }, ELEMENT_WHO, ELEMENT_NONE },
    { TAG("profile"),       EVENT_PROFILE, "PROFILE",       { ELEMENT_NONE, ELEMENT_SCHEDULER, ELEMENT_STATE, ELEMENT_AMOUNT, ELEMENT_TIME }, ELEMENT_NONE, ELEMENT_NONE },
    { TAG("profile_start"), EVENT_PROFILE, "PROFILE START", { ELEMENT_TIME },   ELEMENT_NONE, ELEMENT_NONE },
    { TAG("profile_stop"),  EVENT_PROFILE, "PROFILE STOP",  { ELEMENT_TIME },   ELEMENT_NONE, ELEMENT_NONE },
    { TAG("drop"),          EVENT_DROP,    "DROP",          { ELEMENT_AMOUNT }, ELEMENT_NONE, ELEMENT_NONE },
    { TAG("probe"),         EVENT_PROBE,   "PROBE",         { ELEMENT_PROBE, ELEMENT_FROM, ELEMENT_TO, ELEMENT_DETAILS, ELEMENT_TIME }, ELEMENT_FROM, ELEMENT_TO },
    { TAG("probe"),         EVENT_PROBE,   "PROBE",         { ELEMENT_PROBE, ELEMENT_FROM, ELEMENT_TO, ELEMENT_DETAILS, ELEMENT_MESSAGE, ELEMENT_TIME }, ELEMENT_FROM, ELEMENT_TO },
    { TAG("lost"),          EVENT_LOST,    "LOST",          { ELEMENT_REASON }, ELEMENT_NONE, ELEMENT_NONE },
    { TAG("lost_on"),       EVENT_LOST_ON, "LOST ON",       { ELEMENT_NODE },   ELEMENT_NONE, ELEMENT_NONE },
    { TAG("lost_until"),    EVENT_LOST_UNTIL, "LOST UNTIL HERE", { ELEMENT_TIME }, ELEMENT_NONE, ELEMENT_NONE },
    { TAG("paused"),        EVENT_PAUSED,  "PAUSED",        { ELEMENT_NODE, ELEMENT_STATE, ELEMENT_TIME }, ELEMENT_NONE, ELEMENT_NONE },
    { TAG("resumed"),       EVENT_RESUMED, "RESUMED",       { ELEMENT_NODE, ELEMENT_TIME }, ELEMENT_NONE, ELEMENT_NONE },
    { TAG("recording"),     EVENT_RECORDING, "RECORDING",   { ELEMENT_NODE, ELEMENT_DETAILS, ELEMENT_TIME }, ELEMENT_NONE, ELEMENT_NONE },
    { TAG("stopped"),       EVENT_STOPPED, "STOPPED",       { ELEMENT_NODE, ELEMENT_TIME }, ELEMENT_NONE, ELEMENT_NONE },
    { TAG("process"),       EVENT_PROCESS, "PROCESS",       { ELEMENT_WHO, ELEMENT_DETAILS, ELEMENT_TIME }, ELEMENT_WHO, ELEMENT_NONE },
    { TAG("mailbox"),       EVENT_MAILBOX, "MAILBOX",       { ELEMENT_WHO, ELEMENT_AMOUNT, ELEMENT_TIME }, ELEMENT_WHO, ELEMENT_NONE },
    { TAG("waiting"),       EVENT_WAITING, "WAITING",       { ELEMENT_WHO, ELEMENT_TO, ELEMENT_DETAILS, ELEMENT_TIME }, ELEMENT_WHO, ELEMENT_TO },
    { TAG("waiting"),       EVENT_WAITING, "WAITING",       { ELEMENT_WHO, ELEMENT_DETAILS, ELEMENT_TIME }, ELEMENT_WHO, ELEMENT_NONE },
    { TAG("stack"),         EVENT_STACK,   "STACK",         { ELEMENT_WHO, ELEMENT_DETAILS, ELEMENT_TIME }, ELEMENT_WHO, ELEMENT_NONE },
    { TAG("alarm"),         EVENT_ALARM,   "ALARM",         { ELEMENT_WHO, ELEMENT_DETAILS, ELEMENT_TIME }, ELEMENT_WHO, ELEMENT_NONE },
    { TAG("vitals"),        EVENT_VITALS,  "VITALS",        { ELEMENT_NODE, ELEMENT_DETAILS, ELEMENT_TIME }, ELEMENT_NONE, ELEMENT_NONE },
    { TAG("usage"),         EVENT_USAGE,   "USAGE",         { ELEMENT_WHO, ELEMENT_DETAILS, ELEMENT_TIME }, ELEMENT_WHO, ELEMENT_NONE },
    { TAG("table"),         EVENT_TABLE,   "TABLE",         { ELEMENT_WHO, ELEMENT_DETAILS, ELEMENT_TIME }, ELEMENT_WHO, ELEMENT_NONE },
    { TAG("busy"),          EVENT_BUSY,    "BUSY",          { ELEMENT_WHO, ELEMENT_DETAILS, ELEMENT_TIME }, ELEMENT_WHO, ELEMENT_NONE },
    { TAG("still"),         EVENT_STILL,   "STILL",         { ELEMENT_WHO, ELEMENT_TO, ELEMENT_DETAILS, ELEMENT_TIME }, ELEMENT_WHO, ELEMENT_TO },
    { TAG("still"),         EVENT_STILL,   "STILL",         { ELEMENT_WHO, ELEMENT_DETAILS, ELEMENT_TIME }, ELEMENT_WHO, ELEMENT_NONE },
    { TAG("lock"),          EVENT_LOCK,    "LOCK",          { ELEMENT_WHO, ELEMENT_DETAILS, ELEMENT_TIME }, ELEMENT_WHO, ELEMENT_NONE },
    { TAG("stall"),         EVENT_STALL,   "STALL",         { ELEMENT_WHO, ELEMENT_DETAILS, ELEMENT_TIME }, ELEMENT_WHO, ELEMENT_NONE },
    { TAG("notice"),        EVENT_NOTICE,  "NOTICE",        { ELEMENT_TEXT },   ELEMENT_NONE, ELEMENT_NONE },
    { TAG("name"),          EVENT_NAME,    "NAME",          { ELEMENT_WHO, ELEMENT_NAME }, ELEMENT_WHO, ELEMENT_NONE },
    { TAG("name"),          EVENT_NAME,    "NAME",          { ELEMENT_WHO, ELEMENT_NAME, ELEMENT_TIME }, ELEMENT_WHO, ELEMENT_NONE },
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
    size_t size = TRACE_MOST_ELEMENTS;
    while (size > 0 && shape->elements[size - 1] == ELEMENT_NONE)
        size--;
    return size;
}

const char *trace_element_name(TraceElement element)
{
    static const char *const names[ELEMENT_COUNT] = {
        [ELEMENT_WHO] = "Process",
        [ELEMENT_TAG] = "Event",
        [ELEMENT_FROM] = "From",
        [ELEMENT_TO] = "To",
        [ELEMENT_CHILD] = "Child",
        [ELEMENT_PARENT] = "Parent",
        [ELEMENT_PEER] = "Other party",
        [ELEMENT_OWNER] = "Owner",
        [ELEMENT_MESSAGE] = "Message",
        [ELEMENT_MFA] = "Function",
        [ELEMENT_RESULT] = "Result",
        [ELEMENT_CLASS] = "Class",
        [ELEMENT_REASON] = "Reason",
        [ELEMENT_NAME] = "Name",
        [ELEMENT_NODE] = "Node",
        [ELEMENT_HEAP] = "Heap",
        [ELEMENT_DRIVER] = "Driver",
        [ELEMENT_LABEL] = "Label",
        [ELEMENT_SERIAL] = "Serial",
        [ELEMENT_STATE] = "State",
        [ELEMENT_AMOUNT] = "Count",
        [ELEMENT_TEXT] = "Text",
        [ELEMENT_SOCKET] = "Socket",
        [ELEMENT_TABLE] = "Table",
        [ELEMENT_DATA] = "Data",
        [ELEMENT_LEVEL] = "Level",
        [ELEMENT_SENDER] = "Sender",
        [ELEMENT_PROBE] = "Probe",
        [ELEMENT_DETAILS] = "Details",
        [ELEMENT_SEND_DISTANCE] = "Nanoseconds to its send",
        [ELEMENT_MATCH_RESULT] = "Match result",
        [ELEMENT_SCHEDULER] = "Scheduler",
        [ELEMENT_TIME] = "Time",
    };
    return names[element];
}
