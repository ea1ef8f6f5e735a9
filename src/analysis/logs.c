/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/logs.h"

#include "analysis/storage/rows.h"
#include "analysis/storage/table.h"
#include "etf/term.h"
#include "event/log.h"

/* A process hands an event to all handlers within this time, and dies within it of reporting that.
 */
#define SAME_OCCASION_NS 100000000

typedef struct {
    EventId latest; /* of its log events */
    TraceLevel latest_level;
    EventId occasion;        /* the first of the errors since it last took a message */
    ProcessId first_handler; /* that it gave the latest one to */
    ProcessId failed_child;  /* the latest to tell it that it could not start */
    EventId told_of_failure;
    bool has_evidence; /* our recorder notes its log events, so its messages add nothing */
} Logger;

struct LogTracker {
    const Basics *basics;
    const MessageTracker *messages;
    const IncidentTracker *incidents;
    bool has_evidence; /* of any process */
    Rows loggers;
    Table repeats;  /* 1 for each event that is one */
    Table gists;    /* for each warning and error that is no repeat */
    Table warnings; /* 1 for each event that is one */
    Table subjects; /* for each error that may be news: the process that it may be about */
};

ROW_ACCESSORS(LogTracker, loggers, ProcessId, Logger, logger_at, edit_logger);

LogTracker *logs_new(const Basics *basics, const MessageTracker *messages,
                     const IncidentTracker *incidents)
{
    LogTracker *tracker = g_new(LogTracker, 1);
    *tracker = (LogTracker){ basics, messages, .incidents = incidents };
    return tracker;
}

void logs_free(LogTracker *tracker)
{
    rows_clear(&tracker->loggers);
    table_clear(&tracker->repeats);
    table_clear(&tracker->gists);
    table_clear(&tracker->warnings);
    table_clear(&tracker->subjects);
    g_free(tracker);
}

static bool are_close(const LogTracker *tracker, EventId first, EventId second)
{
    return first && second &&
           event_log_time_between(tracker->basics->log, MIN(first, second), MAX(first, second)) <
               SAME_OCCASION_NS;
}

/* A handler that is sent the text for the second time has been sent a second event. */
static bool is_repeat(const LogTracker *tracker, const Event *event, TraceLevel level,
                      ProcessId handler)
{
    const Logger *logger = logger_at(tracker, event->process);
    if (event->seen->action != ACTION_SEND)
        return false;
    return logger->has_evidence ||
           (handler != logger->first_handler && level == logger->latest_level &&
            are_close(tracker, logger->latest, event->id));
}

/* The process whose crash the error would be a report of, if it turns out to have one. */
static ProcessId subject_of(LogTracker *tracker, const Event *event, const TraceLog *log)
{
    const Logger *logger = logger_at(tracker, event->process);
    NamingId subject =
        processes_identify(tracker->basics->processes, trace_log_crashed_process(log));
    if (!subject && event->seen->action == ACTION_RECEIVE)
        subject = messages_other_party(tracker->messages, event->id);
    if (subject)
        return process_named(tracker->basics, subject);
    return are_close(tracker, logger->told_of_failure, event->id) ? logger->failed_child
                                                                  : event->process;
}

static void track_log(LogTracker *tracker, const Event *event, const TraceLog *log)
{
    ProcessId handler =
        process_named(tracker->basics, messages_recipient(tracker->messages, event->id));
    if (is_repeat(tracker, event, log->level, handler)) {
        table_set(&tracker->repeats, key_of_pair(event->id, 0), 1);
        return;
    }
    Logger *logger = edit_logger(tracker, event->process);
    logger->latest = event->id;
    logger->latest_level = log->level;
    logger->first_handler = handler;
    if (log->level >= LEVEL_WARNING)
        table_set(&tracker->gists, key_of_pair(event->id, 0), trace_log_gist(log));
    if (log->level == LEVEL_WARNING)
        table_set(&tracker->warnings, key_of_pair(event->id, 0), 1);
    if (!trace_log_is_error(log))
        return;

    logger->occasion = earlier_event(logger->occasion, event->id);
    if (!incidents_is_handling_crash(tracker->incidents, event))
        table_set(&tracker->subjects, key_of_pair(event->id, 0), subject_of(tracker, event, log));
}

static void track_refusal(LogTracker *tracker, const Event *event)
{
    Logger *logger = edit_logger(tracker, event->process);
    logger->failed_child = process_with_pid(tracker->basics, event->seen->content.parts->sender);
    logger->told_of_failure = event->id;
}

void logs_track(LogTracker *tracker, const Event *event)
{
    const TraceObservation *seen = event->seen;
    TraceLog log = { .level = LEVEL_UNKNOWN };
    if (seen->action == ACTION_LOG) {
        edit_logger(tracker, event->process)->has_evidence = tracker->has_evidence = true;
        log = trace_log_of_evidence(seen->logged.level, seen->logged.message);
    } else if (seen->content.parts &&
               (seen->action == ACTION_SEND ||
                (!tracker->has_evidence && !messages_partner(tracker->messages, event->id)))) {
        trace_log_of_message(&log, seen->content.parts);
    }
    if (log.level)
        track_log(tracker, event, &log);
    else if (seen->inbound && seen->content.parts && trace_is_refusal_to_start(seen->content.parts))
        track_refusal(tracker, event);
    else if (logger_at(tracker, event->process)->occasion && seen->action == ACTION_TAKE)
        edit_logger(tracker, event->process)->occasion = NO_EVENT;
}

bool logs_is_new_error(const LogTracker *tracker, EventId event)
{
    ProcessId subject =
        tracker->subjects.used ? table_get(&tracker->subjects, key_of_pair(event, 0)) : NO_PROCESS;
    if (!subject)
        return false;
    EventId exit = processes_exit(tracker->basics->processes, subject);
    bool is_own = subject == process_of(tracker->basics, event);
    bool is_at_its_death = are_close(tracker, event, exit) &&
                           (!is_own || (logger_at(tracker, subject)->occasion &&
                                        event >= logger_at(tracker, subject)->occasion));
    return !exit || !incidents_has(tracker->incidents, subject) || !is_at_its_death;
}

static uint32_t value_for(const Table *table, EventId event)
{
    return table->used ? table_get(table, key_of_pair(event, 0)) : 0;
}

bool logs_is_notable(const LogTracker *tracker, EventId event)
{
    return value_for(&tracker->gists, event) != 0;
}

void logs_find(const LogTracker *tracker, EventId event, LogFindings *found)
{
    uint32_t gist = value_for(&tracker->gists, event);
    *found = (LogFindings){ .is_new_error = gist && logs_is_new_error(tracker, event),
                            .is_warning = gist && value_for(&tracker->warnings, event),
                            .is_repeat = value_for(&tracker->repeats, event) != 0,
                            .gist = gist };
}
