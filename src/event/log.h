/* Recognises log events. Our recorder writes them as such. In any other trace they show only as the
 * messages to logger's handlers, most of which hold the finished line.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/observation.h"
#include "syntax/print.h"

typedef enum {
    LEVEL_UNKNOWN,
    LEVEL_DEBUG,
    LEVEL_INFO,
    LEVEL_NOTICE,
    LEVEL_WARNING,
    LEVEL_ERROR,
    LEVEL_CRITICAL,
    LEVEL_ALERT,
    LEVEL_EMERGENCY,
    LEVEL_COUNT,
} TraceLevel;

/* As logger names it. NULL for LEVEL_UNKNOWN. */
const char *trace_level_name(TraceLevel level);

/* It borrows the record's bytes, and has one of its four forms. */
typedef struct {
    TraceLevel level;
    EtfTerm line;   /* the bytes of a finished line, from after its level */
    EtfTerm prefix; /* the bytes before those, which some formatters repeat on each further line */
    EtfTerm format, arguments; /* with no arguments, `format` is plain text */
    EtfTerm report;
    EtfTerm legacy_report; /* one of error_logger's, which the log shows in a form of its own */
} TraceLog;

static inline bool trace_log_is_error(const TraceLog *log)
{
    return log->level >= LEVEL_ERROR;
}

/* `message` is the event's, parsed. False if the event is no log event and carries none. */
bool trace_log_of_event(TraceLog *log, const TraceEvent *event, const TraceMessage *message);

/* The same for what a tracker is shown. */
bool trace_log_of_observation(TraceLog *log, const TraceObservation *seen);

/* The same for a message alone. */
bool trace_log_of_message(TraceLog *log, const TraceMessage *message);

/* The same for our recorder's event, from its level and logger's msg. */
TraceLog trace_log_of_evidence(EtfTerm level, EtfTerm logged);

/* The process that the VM reports to have crashed, or to have killed. Absent for any other log
 * event. */
EtfTerm trace_log_crashed_process(const TraceLog *log);

/* The process that the VM reports to have killed for its max_heap_size. Absent likewise. */
EtfTerm trace_log_outgrown_process(const TraceLog *log);

/* A hash that is equal for texts which differ only in their data: in what is quoted, and in the
 * words that have a digit, such as numbers, pids and ids. It is never 0. */
uint32_t trace_log_gist(const TraceLog *log);

/* Whether the start of its text has this word. */
bool trace_log_mentions(const TraceLog *log, const char *word);

/* Adds what was logged, as one line. */
void trace_add_log_text(Text *text, const TraceLog *log, const EtfStyle *style);
