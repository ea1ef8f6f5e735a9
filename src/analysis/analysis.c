/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/analysis.h"

#include "analysis/horizons.h"
#include "analysis/identity/initial_calls.h"
#include "analysis/languages.h"

/* Each may ask those that stand before it. */
struct Analysis {
    FrameNumber last_frame;
    Basics basics;
    Secrets *secrets;
    CoverageTracker *coverage;
    NameTracker *names;
    HorizonTracker *horizons;
    MessageTracker *messages;
    StreamTracker *streams;
    AnnouncementTracker *announcements;
    TakeTracker *takes;
    PeakTracker *peaks;
    ReadingTracker *readings;
    InitialCallTracker *initial_calls;
    ExitTracker *exits;
    KillTracker *kills;
    TableTracker *tables;
    RequestTracker *requests;
    RoleTracker *roles;
    CallbackTracker *callbacks;
    CauseTracker *causes;
    StateTracker *states;
    StillTracker *stills;
    LockTracker *locks;
    LoanTracker *loans;
    TickTracker *ticks;
    GrowthTracker *growth;
    EarlyWaitTracker *early_waits;
    DeadlockTracker *deadlocks;
    IncidentTracker *incidents;
    HoldupTracker *holdups;
    LogTracker *logs;
    FaultTracker *faults;
    SocketTracker *sockets;
    WorkTracker *work;
    HoldTracker *holds;
    PlumbingTracker *plumbing;
    TestTracker *tests;
    CallTracker *calls;
    SliceTracker *slices;
    SightingTracker *sightings;
    ReloadTracker *reloads;
    ProbeStayTracker *probe_stays;
    TwinTracker *twins;
    LanguageTracker *languages;
};

static Basics basics_new(void)
{
    EventLog *log = event_log_new();
    NodeTracker *nodes = nodes_new();
    Namings *namings = namings_new(nodes);
    return (Basics){ log, nodes, namings, losses_new(namings), processes_new(log, nodes, namings) };
}

Analysis *analysis_new(void)
{
    Analysis *all = g_new(Analysis, 1);
    *all = (Analysis){ .basics = basics_new(), .secrets = secrets_new() };
    const Basics *basics = &all->basics;
    all->coverage = coverage_new(basics);
    all->names = names_new(basics);
    all->horizons = horizons_new(basics);
    all->messages = messages_new(basics, all->names);
    all->streams = streams_new(basics, all->messages);
    all->announcements = announcements_new(basics, all->messages);
    all->takes = takes_new(basics, all->messages);
    all->peaks = peaks_new(basics, all->messages);
    all->readings = readings_new(basics);
    all->initial_calls = initial_calls_new(basics, all->messages);
    all->exits = exits_new(basics);
    all->kills = kills_new(basics, all->exits);
    all->tables = tables_new(basics);
    all->requests = requests_new(basics, all->messages, all->takes, all->exits);
    all->sockets = sockets_new(basics, all->messages, all->requests);
    all->roles = roles_new(basics, all->secrets, all->messages, all->requests, all->sockets);
    all->callbacks = callbacks_new(basics, all->messages, all->takes);
    all->causes = causes_new(basics, all->messages, all->takes, all->exits, all->kills,
                             all->requests, all->callbacks);
    all->states = states_new(basics, all->secrets, all->messages, all->callbacks, all->causes);
    all->stills = stills_new(basics, all->readings);
    all->locks = locks_new(basics, all->requests, all->readings, all->stills);
    all->loans = loans_new(basics, all->requests, all->roles, all->readings);
    all->ticks = ticks_new(basics);
    all->growth =
        growth_new(basics, all->coverage, all->messages, all->roles, all->readings, all->ticks);
    all->early_waits = early_waits_new(basics, all->horizons, all->messages);
    all->deadlocks = deadlocks_new(basics, all->messages, all->requests, all->early_waits,
                                   all->stills, all->locks, all->loans);
    all->incidents = incidents_new(basics, all->initial_calls, all->exits, all->kills, all->tables,
                                   all->takes, all->requests, all->roles, all->deadlocks);
    all->holdups = holdups_new((HoldupSources){
        basics, all->horizons, all->messages, all->takes, all->exits, all->requests, all->readings,
        all->stills, all->loans, all->deadlocks, all->incidents, all->growth });
    all->logs = logs_new(basics, all->messages, all->incidents);
    all->faults = faults_new(all->incidents, all->logs);
    all->work =
        work_new(basics, all->secrets, all->messages, all->requests, all->incidents, all->sockets);
    all->holds = holds_new(basics, all->messages, all->requests);
    all->plumbing = plumbing_new(basics, all->messages);
    all->tests = tests_new(basics, all->secrets, all->messages, all->takes, all->initial_calls,
                           all->causes, all->plumbing);
    all->calls = calls_new(basics);
    all->slices = slices_new(basics);
    all->sightings = sightings_new();
    all->reloads = reloads_new(basics);
    all->probe_stays = probe_stays_new(basics);
    all->twins = twins_new(basics, all->messages);
    all->languages = languages_new(basics);
    return all;
}

void analysis_free(Analysis *analysis)
{
    languages_free(analysis->languages);
    twins_free(analysis->twins);
    probe_stays_free(analysis->probe_stays);
    reloads_free(analysis->reloads);
    sightings_free(analysis->sightings);
    slices_free(analysis->slices);
    calls_free(analysis->calls);
    tests_free(analysis->tests);
    plumbing_free(analysis->plumbing);
    holds_free(analysis->holds);
    work_free(analysis->work);
    faults_free(analysis->faults);
    logs_free(analysis->logs);
    holdups_free(analysis->holdups);
    incidents_free(analysis->incidents);
    deadlocks_free(analysis->deadlocks);
    early_waits_free(analysis->early_waits);
    growth_free(analysis->growth);
    ticks_free(analysis->ticks);
    loans_free(analysis->loans);
    locks_free(analysis->locks);
    stills_free(analysis->stills);
    states_free(analysis->states);
    causes_free(analysis->causes);
    callbacks_free(analysis->callbacks);
    roles_free(analysis->roles);
    sockets_free(analysis->sockets);
    requests_free(analysis->requests);
    tables_free(analysis->tables);
    kills_free(analysis->kills);
    exits_free(analysis->exits);
    initial_calls_free(analysis->initial_calls);
    readings_free(analysis->readings);
    peaks_free(analysis->peaks);
    takes_free(analysis->takes);
    announcements_free(analysis->announcements);
    streams_free(analysis->streams);
    messages_free(analysis->messages);
    horizons_free(analysis->horizons);
    names_free(analysis->names);
    coverage_free(analysis->coverage);
    secrets_free(analysis->secrets);
    processes_free(analysis->basics.processes);
    losses_free(analysis->basics.losses);
    namings_free(analysis->basics.namings);
    nodes_free(analysis->basics.nodes);
    event_log_free(analysis->basics.log);
    g_free(analysis);
}

static void track(Analysis *analysis, Event *event)
{
    if (!processes_identify_parties(analysis->basics.processes, event))
        return;
    losses_track(analysis->basics.losses, event);
    processes_track(analysis->basics.processes, event);
    event->who = names_track(analysis->names, event);
    event_log_describe(analysis->basics.log, event);
    horizons_track(analysis->horizons, event);

    MessageHint hint = requests_recognise(analysis->requests, event);
    messages_track(analysis->messages, event, &hint);
    streams_track(analysis->streams, event);
    announcements_track(analysis->announcements, event);
    takes_track(analysis->takes, event);
    peaks_track(analysis->peaks, event);
    readings_track(analysis->readings, event);
    initial_calls_track(analysis->initial_calls, event);
    exits_track(analysis->exits, event);
    kills_track(analysis->kills, event);
    tables_track(analysis->tables, event);
    requests_track(analysis->requests, event);
    sockets_track(analysis->sockets, event);
    roles_track(analysis->roles, event);
    Glimpse glimpse = callbacks_track(analysis->callbacks, event);
    causes_track(analysis->causes, event);
    states_track(analysis->states, event, &glimpse);
    stills_track(analysis->stills, event);
    locks_track(analysis->locks, event);
    loans_track(analysis->loans, event);
    ticks_track(analysis->ticks, event);
    early_waits_track(analysis->early_waits, event);
    deadlocks_track(analysis->deadlocks, event);
    incidents_track(analysis->incidents, event);
    logs_track(analysis->logs, event);
    faults_track(analysis->faults, event);
    work_track(analysis->work, event);
    holds_track(analysis->holds, event);
    plumbing_track(analysis->plumbing, event);
    tests_track(analysis->tests, event);
    calls_track(analysis->calls, event);
    slices_track(analysis->slices, event);
    sightings_track(analysis->sightings, event);
    reloads_track(analysis->reloads, event);
    probe_stays_track(analysis->probe_stays, event);
    twins_track(analysis->twins, event);
}

void analysis_add(Analysis *analysis, FrameNumber frame, int64_t ns, const TraceRecord *record,
                  const TraceMessage *message)
{
    EventId id = event_log_add(analysis->basics.log, frame);
    analysis->last_frame = frame;
    TraceLoss loss = trace_record_loss(record);
    losses_track_frame(analysis->basics.losses, id, loss);
    coverage_track(analysis->coverage, id, MAX(ns, 0), record);
    if (loss.kind != LOSS_NONE)
        return;
    horizons_track_recorder(analysis->horizons, id, MAX(ns, 0), &record->event);
    reloads_track_recorder(analysis->reloads, id, &record->event);
    tables_track_recorder(analysis->tables, &record->event);
    callbacks_track_recorder(analysis->callbacks, &record->event);
    readings_track_node(analysis->readings, id, MAX(ns, 0), &record->event);
    secrets_learn(analysis->secrets, &record->event, message);
    TraceObservation seen;
    trace_observe(&seen, &record->event, message);
    Event event = { .id = id, .ns = MAX(ns, 0), .seen = &seen };
    track(analysis, &event);
    languages_track(analysis->languages, &event, record->event.term);
}

void analysis_review(Analysis *analysis, bool is_final)
{
    messages_review(analysis->messages, is_final);
    roles_review(analysis->roles);
    growth_review(analysis->growth);
    deadlocks_review(analysis->deadlocks);
    holdups_review(analysis->holdups);
    if (is_final)
        calls_expect_no_more(analysis->calls);
}

static void find_parties(const Analysis *analysis, EventId id, Findings *found)
{
    const LoggedEvent *event = event_log_at(analysis->basics.log, id);
    EventId end = event->action == ACTION_TAKE ? takes_receive(analysis->takes, id) : id;
    NamingId correspondent = messages_other_party(analysis->messages, end);
    Party other =
        namings_party(analysis->basics.namings, correspondent ? correspondent : event->other);
    found->who = namings_party(analysis->basics.namings, event->who);
    found->from = event->inbound ? other : found->who;
    found->to = event->inbound ? found->who : other;
}

bool analysis_find(const Analysis *analysis, FrameNumber frame, bool complete, Findings *found)
{
    EventId id = event_log_of_frame(analysis->basics.log, frame);
    const LoggedEvent *event = event_log_at(analysis->basics.log, id);
    if (!event->who) {
        *found = NO_FINDINGS;
        return false;
    }
    found->action = event->action;
    found->ns = event->ns;
    found->is_timed = event->clock != CLOCK_NONE;
    find_parties(analysis, id, found);
    found->initial_call = initial_calls_of(analysis->initial_calls, found->who.process);
    processes_find(analysis->basics.processes, id, &found->process);
    deadlocks_find(analysis->deadlocks, id, &found->deadlock);
    incidents_find_kill(analysis->incidents, id, &found->kill);
    logs_find(analysis->logs, id, &found->log);
    found->announcement = announcements_find(analysis->announcements, id);
    found->socket_part = sockets_part(analysis->sockets, id);
    found->piece = work_find_piece(analysis->work, id);
    found->plumbing = plumbing_of(analysis->plumbing, id);
    slices_find(analysis->slices, id, &found->slice);
    twins_find(analysis->twins, id, &found->twin);
    found->guesses = messages_find(analysis->messages, id, complete, &found->message) |
                     takes_find(analysis->takes, id, complete, &found->take) |
                     requests_find(analysis->requests, id, complete, &found->request) |
                     early_waits_find(analysis->early_waits, id, complete, &found->early_wait) |
                     calls_find(analysis->calls, id, complete, &found->call) |
                     probe_stays_find(analysis->probe_stays, id, &found->probe_stay) |
                     exits_find(analysis->exits, id, &found->exit) |
                     tables_find(analysis->tables, id, &found->table) |
                     incidents_find(analysis->incidents, id, &found->incident);
    return true;
}

Glance analysis_glance(const Analysis *analysis, FrameNumber frame)
{
    EventId id = event_log_of_frame(analysis->basics.log, frame);
    const LoggedEvent *event = event_log_at(analysis->basics.log, id);
    DeadlockFindings deadlock;
    deadlocks_find(analysis->deadlocks, id, &deadlock);
    return (Glance){
        .action = event->action,
        .is_notable = !event->who || event->action == ACTION_EXIT || event->action == ACTION_WAIT ||
                      deadlock.closed_in || requests_is_first_record(analysis->requests, id) ||
                      logs_is_notable(analysis->logs, id) || tests_failed_in(analysis->tests, id) ||
                      announcements_find(analysis->announcements, id).kind ||
                      holdups_of_event(analysis->holdups, id) ||
                      growth_of_event(analysis->growth, id) ||
                      messages_shows_skew(analysis->messages, id),
    };
}

Shortfall analysis_shortfall(const Analysis *analysis, FrameNumber frame, bool complete)
{
    return coverage_shortfall(analysis->coverage, event_log_of_frame(analysis->basics.log, frame),
                              complete);
}

Coverage analysis_coverage(const Analysis *analysis)
{
    return coverage_sum_up(analysis->coverage);
}

const Secrets *analysis_secrets(const Analysis *analysis)
{
    return analysis->secrets;
}

const ReloadTracker *analysis_reloads(const Analysis *analysis)
{
    return analysis->reloads;
}

const AnnouncementTracker *analysis_announcements(const Analysis *analysis)
{
    return analysis->announcements;
}

const CauseTracker *analysis_causes(const Analysis *analysis, bool complete)
{
    causes_settle(analysis->causes, complete);
    return analysis->causes;
}

const StateTracker *analysis_states(const Analysis *analysis)
{
    return analysis->states;
}

const StateTracker *analysis_blamed_states(const Analysis *analysis, bool complete)
{
    if (states_count(analysis->states) > 0) {
        causes_settle(analysis->causes, complete);
        states_settle(analysis->states, complete);
    }
    return analysis->states;
}

const CallTracker *analysis_calls(const Analysis *analysis)
{
    return analysis->calls;
}

const Clocks *analysis_clocks(const Analysis *analysis)
{
    return messages_clocks(analysis->messages);
}

const PeakTracker *analysis_peaks(const Analysis *analysis)
{
    return analysis->peaks;
}

const ReadingTracker *analysis_readings(const Analysis *analysis)
{
    return analysis->readings;
}

const StillTracker *analysis_stills(const Analysis *analysis)
{
    return analysis->stills;
}

const LoanTracker *analysis_loans(const Analysis *analysis)
{
    return analysis->loans;
}

const GrowthTracker *analysis_growth(const Analysis *analysis)
{
    return analysis->growth;
}

const DeadlockTracker *analysis_deadlocks(const Analysis *analysis)
{
    return analysis->deadlocks;
}

const HoldupTracker *analysis_holdups(const Analysis *analysis)
{
    return analysis->holdups;
}

bool analysis_has_work(const Analysis *analysis)
{
    return requests_has_work(analysis->requests);
}

bool analysis_is_of_elixir(const Analysis *analysis)
{
    return languages_is_elixir(analysis->languages);
}

const FaultTracker *analysis_faults(const Analysis *analysis)
{
    return analysis->faults;
}

const HoldTracker *analysis_holds(const Analysis *analysis)
{
    return analysis->holds;
}

const NodeTracker *analysis_nodes(const Analysis *analysis)
{
    return analysis->basics.nodes;
}

const RoleTracker *analysis_roles(const Analysis *analysis)
{
    return analysis->roles;
}

const SightingTracker *analysis_sightings(const Analysis *analysis)
{
    return analysis->sightings;
}

SocketFindings analysis_socket(const Analysis *analysis, FrameNumber frame)
{
    return sockets_find(analysis->sockets, event_log_of_frame(analysis->basics.log, frame));
}

const TestTracker *analysis_tests(const Analysis *analysis)
{
    return analysis->tests;
}

TestFindings analysis_test(const Analysis *analysis, FrameNumber frame, bool complete)
{
    return tests_find(analysis->tests, event_log_of_frame(analysis->basics.log, frame), complete);
}

bool analysis_is_in_tests(const Analysis *analysis, FrameNumber frame, const char *name)
{
    return !name ||
           tests_is_named(analysis->tests, analysis_test(analysis, frame, true).test, name);
}

const StreamTracker *analysis_streams(const Analysis *analysis)
{
    return analysis->streams;
}

bool analysis_is_about_process(const Analysis *analysis, FrameNumber frame)
{
    return event_log_at(analysis->basics.log, event_log_of_frame(analysis->basics.log, frame))
               ->who != NO_NAMING;
}

FrameNumber analysis_frame_of(const Analysis *analysis, EventId event)
{
    return event_log_frame(analysis->basics.log, event);
}

EventId analysis_event_of(const Analysis *analysis, FrameNumber frame)
{
    return event_log_of_frame(analysis->basics.log, frame);
}

FrameNumber analysis_last_frame(const Analysis *analysis)
{
    return analysis->last_frame;
}

int64_t analysis_time_after(const Analysis *analysis, FrameNumber frame)
{
    return horizons_time_after(analysis->horizons, event_log_of_frame(analysis->basics.log, frame));
}

bool analysis_has_exited(const Analysis *analysis, ProcessId process)
{
    return processes_exit(analysis->basics.processes, process) != NO_EVENT;
}

bool analysis_is_traced(const Analysis *analysis, ProcessId process)
{
    return processes_is_traced(analysis->basics.processes, process);
}

uint32_t analysis_process_count(const Analysis *analysis)
{
    return processes_count(analysis->basics.processes);
}

Party analysis_process(const Analysis *analysis, ProcessId process)
{
    return namings_last_known(analysis->basics.namings, process);
}
