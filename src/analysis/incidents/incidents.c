/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/incidents/incident_state.h"
#include "etf/term.h"
#include "event/children.h"
#include "event/exits/harmless.h"
#include "event/exits/reason.h"
#include "event/spelling.h"
#include "syntax/escape.h"

/* A child that lives for longer has recovered, unless it then dies in the same way. This is the
 * period in which supervisors count restarts by default. */
#define RECOVERY_NS (5 * NS_PER_SECOND)

/* A process that dies of another's crash may first clean up, for which a supervisor would give it
 * five seconds. After twice that, it has survived. */
#define LONGEST_DYING_NS (10 * NS_PER_SECOND)

/* Anyone can kill a process at any time, so that counts only if it follows the news at once. */
#define LONGEST_DYING_IF_KILLED_NS (NS_PER_SECOND / 10)

/* How many of a reason's outer terms are searched for another process's reason. */
#define MOST_TERMS_SEARCHED 16
#define WIDEST_WRAPPER 4

/* A root is tied on only when a supervisor turns out to have stopped or counted it. */
#define MOST_ROOTS_FOLLOWED 64

IncidentTracker *incidents_new(const Basics *basics, const InitialCallTracker *initial_calls,
                               const ExitTracker *exits, const KillTracker *kills,
                               const TableTracker *tables, const TakeTracker *takes,
                               const RequestTracker *requests, const RoleTracker *roles,
                               const DeadlockTracker *deadlocks)
{
    IncidentTracker *tracker = g_new(IncidentTracker, 1);
    *tracker =
        (IncidentTracker){ basics, initial_calls,         exits, kills, tables, takes, requests,
                           roles,  .deadlocks = deadlocks };
    return tracker;
}

void incidents_free(IncidentTracker *tracker)
{
    rows_clear(&tracker->fates);
    rows_clear(&tracker->news);
    rows_clear(&tracker->reactions);
    rows_clear(&tracker->supervisions);
    rows_clear(&tracker->stops);
    rows_clear(&tracker->patiences);
    rows_clear(&tracker->sweeps);
    texts_clear(&tracker->texts);
    table_clear(&tracker->last_holders);
    g_free(tracker);
}

ProcessId incident_root(const IncidentTracker *tracker, ProcessId process)
{
    for (int i = 0; i < MOST_ROOTS_FOLLOWED && fate_of(tracker, process)->root; i++)
        process = fate_of(tracker, process)->root;
    return process;
}

static bool is_tied_by_guess(const IncidentTracker *tracker, ProcessId process)
{
    const Fate *fate = fate_of(tracker, process);
    ExitFindings chain;
    return fate->guesses ||
           (fate->tie == TIE_LINK && exits_find(tracker->exits, exit_of(tracker, process), &chain));
}

void incident_tie(IncidentTracker *tracker, ProcessId process, ProcessId earlier, Tie tie)
{
    if (!exit_of(tracker, earlier) || exit_of(tracker, earlier) >= exit_of(tracker, process) ||
        fate_of(tracker, process)->tie)
        return;
    Fate *fate = edit_fate(tracker, process);
    fate->follows = earlier;
    fate->root = incident_root(tracker, earlier);
    fate->tie = tie;
    /* Along a chain of links, the exit tracker hands on its own guesses. */
    if (tie == TIE_LINK ? fate_of(tracker, earlier)->guesses != 0
                        : is_tied_by_guess(tracker, earlier))
        fate->guesses |= guess_bit(GUESS_EARLIER_TIE);
}

bool incident_is_bad_reason(const IncidentTracker *tracker, ProcessId process, EtfTerm reason)
{
    return !trace_exit_is_harmless(reason, initial_calls_of(tracker->initial_calls, process)) &&
           requests_of_event(tracker->requests, exit_of(tracker, process)).part !=
               PART_WORKER_STOPPED;
}

bool incident_is_crash(const IncidentTracker *tracker, ProcessId process)
{
    return fate_of(tracker, process)->has_bad_reason && !stop_of(tracker, process)->is_deliberate &&
           !stop_of(tracker, exits_first_of_chain(tracker->exits, process))->is_deliberate;
}

static bool is_trouble(const IncidentTracker *tracker, ProcessId process)
{
    return incident_is_crash(tracker, process) || fate_of(tracker, process)->gave_up;
}

bool incidents_has(const IncidentTracker *tracker, ProcessId process)
{
    /* Those that died with a child that was stopped belong wherever that child does. */
    ProcessId first_linked = exits_first_of_chain(tracker->exits, process);
    if (stop_of(tracker, first_linked)->is_deliberate)
        process = first_linked;
    return exit_of(tracker, process) &&
           (is_trouble(tracker, process) || is_trouble(tracker, incident_root(tracker, process)));
}

/* The other's reason, if this reason is that or wraps it as {badmatch, {error, Other}} does.
 * Else the result is absent. */
static EtfTerm repeated_reason(IncidentTracker *tracker, EtfTerm reason, ProcessId other)
{
    EtfTerm terms[MOST_TERMS_SEARCHED + WIDEST_WRAPPER] = { reason };
    for (size_t next = 0, count = 1; next < MIN(count, MOST_TERMS_SEARCHED); next++) {
        if (nodes_hash_term(tracker->basics->nodes, terms[next], NULL) ==
            exits_reason_hash(tracker->exits, other))
            return terms[next];
        if (count < MOST_TERMS_SEARCHED)
            count += etf_tuple_elements(terms[next], terms + count, WIDEST_WRAPPER);
    }
    return (EtfTerm){ 0 };
}

static uint64_t key_of_name(const IncidentTracker *tracker, NamingId neighbour, const char *name)
{
    return etf_mix(hash_of_text(name), namings_system(tracker->basics->namings, neighbour));
}

/* The dead process that a failed call was for, as its pid or its name. */
static ProcessId server_of(IncidentTracker *tracker, const Event *exit, EtfTerm server)
{
    if (etf_is(server, ETF_PID))
        return process_with_pid(tracker->basics, server);
    TEXT_ON_STACK(name, ETF_NAME_SIZE);
    trace_add_party(&name, server);
    return table_get(&tracker->last_holders, key_of_name(tracker, exit->who, text_string(&name)));
}

/* The server whose death has made this call fail, or NO_PROCESS. */
static ProcessId fatal_server(IncidentTracker *tracker, const Event *exit, TraceFailedCall call)
{
    const News *news = news_of(tracker, exit->process);
    ProcessId awaited = news->has_failed_call ? news->dead : NO_PROCESS;
    ProcessId called = server_of(tracker, exit, call.server);
    ProcessId server = called ? called : awaited;
    /* A server can stop with the reason `timeout`, but far more often that is the caller's own. */
    if (!incidents_has(tracker, server) || (etf_is_atom(call.why, "timeout") && server != awaited))
        return NO_PROCESS;
    bool is_fatal = (called && etf_is_atom(call.why, "noproc")) ||
                    repeated_reason(tracker, call.why, server).start;
    return is_fatal ? server : NO_PROCESS;
}

static void tie_to_news(IncidentTracker *tracker, const Event *exit, bool is_failed_call)
{
    const News *news = news_of(tracker, exit->process);
    EtfTerm reason = exit->seen->reason;
    /* A child that traps exits still ends with its supervisor, and with the same reason. */
    bool is_orphan = news->dead == roles_supervisor(tracker->roles, exit->process) ||
                     news->dead == roles_linked_parent(tracker->roles, exit->process);
    int64_t longest =
        etf_is_atom(reason, "killed") && !is_orphan ? LONGEST_DYING_IF_KILLED_NS : LONGEST_DYING_NS;
    if (!incident_is_crash(tracker, news->dead) ||
        event_log_time_between(tracker->basics->log, news->reachable, exit->id) > longest)
        return;
    EtfTerm repeated = repeated_reason(tracker, reason, news->dead);
    /* Unrelated processes often die with the same bare atom. In a failed call, it is about the
     * server of that call. */
    bool is_common = etf_is(repeated, ETF_ATOM);
    if (!repeated.start || (is_common && is_failed_call))
        return;
    bool is_call = news->has_failed_call && !is_failed_call;
    incident_tie(tracker, exit->process, news->dead, is_call ? TIE_CALL : TIE_NEWS);
    if (is_common && !is_call && !is_orphan)
        edit_fate(tracker, exit->process)->guesses |= guess_bit(GUESS_COMMON_REASON);
}

/* Such a process has not died of what it was told, whatever it was told. */
static bool is_killed_by_another(const IncidentTracker *tracker, const Event *exit)
{
    const Kill *kill = kills_of(tracker->kills, exit->process);
    return kill->kind && kill->killer != exit->process && etf_is_atom(exit->seen->reason, "killed");
}

static void tie_to_table(IncidentTracker *tracker, const Event *exit)
{
    TableFindings table;
    Guesses guesses = tables_find(tracker->tables, exit->id, &table);
    if (!incidents_has(tracker, table.owner) || fate_of(tracker, exit->process)->tie)
        return;
    incident_tie(tracker, exit->process, table.owner, TIE_TABLE);
    edit_fate(tracker, exit->process)->guesses |= guesses;
}

static void tie_by_reason(IncidentTracker *tracker, const Event *exit)
{
    TraceFailedCall call;
    bool is_failed_call = trace_reason_failed_call(exit->seen->reason, &call);
    if (is_failed_call)
        incident_tie(tracker, exit->process, fatal_server(tracker, exit, call), TIE_CALL);
    if (!fate_of(tracker, exit->process)->tie && !is_killed_by_another(tracker, exit))
        tie_to_news(tracker, exit, is_failed_call);
}

/* The values in a reason vary with the data, so only its kind and its place are compared. */
static uint64_t hash_leading_atom(EtfTerm term)
{
    EtfAtom atom = { 0 };
    etf_leading_atom(term, &atom);
    return etf_hash_atom(atom);
}

static uint32_t signature_of(EtfTerm reason)
{
    TraceFailedCall call = { .why = reason };
    TracePlace place = { 0 };
    EtfTerm error, pair[2];
    EtfToken line;
    bool is_failed_call = trace_reason_failed_call(reason, &call);
    if (!trace_reason_split(call.why, &error, &place))
        error = call.why;
    if (etf_is(error, ETF_MAP))
        error = etf_lookup(error, "__struct__");
    else if (etf_tuple(error, pair, 2) && etf_is_atom(pair[0], "error"))
        error = pair[1];
    /* A timeout has no place, and is told from others by the name that was called. */
    uint64_t hash = etf_mix(hash_leading_atom(error), place.function.module.bytes
                                                          ? etf_hash_atom(place.function.module)
                                                          : hash_leading_atom(call.server));
    /* A caller has its server's error and place, but has not crashed in that way itself. */
    hash = etf_mix(hash + is_failed_call, etf_hash_atom(place.function.function));
    return (uint32_t)etf_mix(
        hash, etf_match(place.line, ETF_INTEGER, &line) ? (uint64_t)line.integer : 0);
}

static void tie_to_predecessor(IncidentTracker *tracker, const Event *exit)
{
    const Fate *fate = fate_of(tracker, exit->process);
    ProcessId predecessor = fate->replaces ? fate->replaces : fate->branch_replaces;
    int64_t life = event_log_time_between(
        tracker->basics->log, processes_birth(tracker->basics->processes, exit->process), exit->id);
    if (incidents_has(tracker, predecessor) &&
        (life < RECOVERY_NS ||
         fate_of(tracker, predecessor)->signature == fate_of(tracker, exit->process)->signature))
        incident_tie(tracker, exit->process, predecessor, TIE_RESTART);
}

static void describe_reason(IncidentTracker *tracker, Fate *fate, EtfTerm reason)
{
    TEXT_ON_STACK(name, ETF_NAME_SIZE);
    trace_add_reason_name(&name, reason);
    fate->reason = name.length > 0 ? texts_keep(&tracker->texts, text_string(&name)) : NULL;
    fate->signature = signature_of(reason);
    fate->has_raised = trace_reason_split(reason, &(EtfTerm){ 0 }, &(TracePlace){ 0 });
}

/* A child says that its start has failed before it exits. If its supervisor is quicker to exit, the
 * child dies of that, with its own reason inside the supervisor's. */
static EtfTerm own_reason(const IncidentTracker *tracker, const Event *exit)
{
    EtfTerm failure = trace_start_failure(exit->seen->reason);
    ProcessId linked = exits_followed(tracker->exits, exit->process);
    bool is_overtaken = failure.start && fate_of(tracker, exit->process)->is_starting && linked &&
                        linked == parent_of(tracker, exit->process);
    return is_overtaken ? failure : exit->seen->reason;
}

static void track_exit(IncidentTracker *tracker, const Event *exit)
{
    ProcessId process = exit->process, linked = exits_followed(tracker->exits, process);
    Fate *fate = edit_fate(tracker, process);
    EtfTerm reason = own_reason(tracker, exit);
    fate->has_bad_reason = incident_is_bad_reason(tracker, process, reason);
    bool is_crash = incident_is_crash(tracker, process);
    bool has_failed_to_start =
        fate->is_starting && fate->replaces && !etf_is_atom(exit->seen->reason, "normal");
    if (is_crash || has_failed_to_start)
        describe_reason(tracker, fate, reason);
    if (linked && (!is_crash || incidents_has(tracker, linked)))
        incident_tie(tracker, process, linked, TIE_LINK);
    /* {shutdown, {failed_to_start_child, Id, Reason}} is no crash, but follows from one. */
    if (is_crash || !trace_is_abnormal(exit->seen->reason))
        tie_by_reason(tracker, exit);
    if (is_trouble(tracker, process))
        tie_to_predecessor(tracker, exit);
    else if (has_failed_to_start && incidents_has(tracker, fate->replaces))
        incident_tie(tracker, process, fate->replaces, TIE_FAILED_START);
    if (is_crash)
        tie_to_table(tracker, exit);

    const char *name = namings_last_known(tracker->basics->namings, process).name;
    if (name)
        table_set(&tracker->last_holders, key_of_name(tracker, exit->who, name), process);
}

static void track_news_of_death(IncidentTracker *tracker, const Event *event)
{
    ProcessId dead = process_with_pid(tracker->basics, event->seen->content.parts->process);
    bool ends_call = requests_of_event(tracker->requests, event->id).part == PART_DOWN;
    /* A caller that is linked to its server gets both a DOWN and an exit signal. */
    bool is_known = news_of(tracker, event->process)->dead == dead;
    if (!incidents_has(tracker, dead))
        return;
    if (ends_call || !is_known)
        *edit_news(tracker, event->process) =
            (News){ dead, event->id, event->id, .has_failed_call = ends_call };
    edit_news(tracker, event->process)->latest = event->id;
}

/* A process that turns to a later message has survived the news. Its sends show nothing of the
 * kind, since a dying process logs and cleans up, and nor does the mail that merely arrives. */
static void track_life_after_news(IncidentTracker *tracker, const Event *event)
{
    const TraceMessage *message = event->seen->content.parts;
    News *news = edit_news(tracker, event->process);
    RequestFacts request = requests_describe(
        tracker->requests, requests_of_event(tracker->requests, event->id).request);
    EventId handled = request.reply_sent == event->id ? request.received
                                                      : takes_receive(tracker->takes, event->id);
    if (handled > news->received) {
        *news = (News){ 0 };
    } else if (event->seen->action == ACTION_TAKE) {
        news->reachable = event->id;
        news->has_failed_call = false;
    } else if (event->seen->inbound && message && message->kind == MESSAGE_TIMEOUT) {
        news->has_failed_call = false;
    }
}

void incidents_track(IncidentTracker *tracker, const Event *event)
{
    const TraceMessage *message = event->seen->content.parts;
    incident_kills_track(tracker, event);
    incident_supervisors_track(tracker, event);
    incident_limits_track(tracker, event);
    if (event->seen->action == ACTION_EXIT && exit_of(tracker, event->process) == event->id)
        track_exit(tracker, event);
    else if (event->seen->action == ACTION_RECEIVE && message &&
             (message->kind == MESSAGE_DOWN || message->kind == MESSAGE_EXIT))
        track_news_of_death(tracker, event);
    else if (news_of(tracker, event->process)->dead)
        track_life_after_news(tracker, event);
}

static FrameNumber frame_of_exit(const IncidentTracker *tracker, ProcessId process)
{
    return event_log_frame(tracker->basics->log, exit_of(tracker, process));
}

/* An exit can be tied to a kill that then turns out to be deliberate. The incident then begins with
 * the first exit after that kill. */
static ProcessId first_of_incident(const IncidentTracker *tracker, ProcessId process)
{
    ProcessId root = incident_root(tracker, process);
    if (is_trouble(tracker, root))
        return root;
    for (int i = 0;
         i < MOST_ROOTS_FOLLOWED && incidents_has(tracker, fate_of(tracker, process)->follows); i++)
        process = fate_of(tracker, process)->follows;
    return process;
}

/* The root that an exit had when it was tied can have been tied on by a guess since. */
static Guesses guesses_about_roots(const IncidentTracker *tracker, ProcessId process)
{
    for (int i = 0; i < MOST_ROOTS_FOLLOWED && (process = fate_of(tracker, process)->root); i++) {
        if (fate_of(tracker, process)->guesses)
            return guess_bit(GUESS_EARLIER_TIE);
    }
    return 0;
}

Guesses incidents_find(const IncidentTracker *tracker, EventId event, IncidentFindings *found)
{
    const LoggedEvent *logged = event_log_at(tracker->basics->log, event);
    ProcessId process = process_named(tracker->basics, logged->who);
    *found = (IncidentFindings){ 0 };
    if (logged->action != ACTION_EXIT || exit_of(tracker, process) != event ||
        !incidents_has(tracker, process))
        return 0;
    const Fate *fate = fate_of(tracker, process);
    ProcessId first = first_of_incident(tracker, process),
              casualty = deadlocks_first_casualty(tracker->deadlocks, first);
    *found = (IncidentFindings){
        .first_in = frame_of_exit(tracker, casualty ? first_of_incident(tracker, casualty) : first),
        .reason = fate->reason,
        .signature = fate->signature,
        .is_crash = incident_is_crash(tracker, process),
        .gave_up = fate->gave_up,
        .guesses = fate->own_guesses,
    };
    if (losses_may_be_anywhere(tracker->basics->losses) && is_trouble(tracker, process) &&
        !fate->has_raised)
        found->guesses |= guess_bit(GUESS_CUT_AWAY);
    if (first != process) {
        ExitFindings chain;
        found->follows_in = frame_of_exit(tracker, fate->follows);
        found->tie = fate->tie;
        found->tie_is_guess = (fate->guesses & ~guess_bit(GUESS_EARLIER_TIE)) ||
                              (fate->tie == TIE_LINK && exits_find(tracker->exits, event, &chain));
        return fate->guesses | guesses_about_roots(tracker, process);
    }
    if (casualty && casualty != process) {
        found->follows_in = frame_of_exit(tracker, casualty);
        found->tie = TIE_DEADLOCK;
    }
    return 0;
}
