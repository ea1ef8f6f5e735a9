/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/vitals/holdups.h"

#include "analysis/storage/rows.h"

/* A wait that has lasted for less is just under way. */
#define LONG_NS NS_PER_SECOND

/* A single caller may be in a long poll. After the usual timeout of a call, we guess not. */
#define SILENCE_NS (5 * NS_PER_SECOND)

/* A mailbox of so many messages is a backlog, if it would take so long to drain. */
#define BACKLOG 1000
#define SLOW_DRAIN_SECONDS 30

DEFINE_ID(HoldupId, NO_HOLDUP);

/* A process, as those that wait for it see it. */
typedef struct {
    LastingWait own;
    LastingWait longest; /* of the waits for it */
    int64_t longest_time;
    EventId lock_held_in; /* if a long wait for it is for a lock */
    bool lock_is_guess;
    uint32_t callers;      /* that wait for it directly */
    uint32_t unvisited;    /* those of them that have yet to be counted in `behind` */
    uint32_t behind;       /* all whose waits lead to it */
    EventId crashed_child; /* the exit of one that it has spawned, and heard nothing of */
    ProcessId root;
    HoldupId holdup; /* of a root */
} Vertex;

struct HoldupTracker {
    HoldupSources from;
    EventId reviewed;
    Rows vertices;
    Rows holdups;
    Rows marks;
};

ROW_ACCESSORS(HoldupTracker, vertices, ProcessId, Vertex, vertex_at, edit_vertex);
ROW_ACCESSORS(HoldupTracker, holdups, HoldupId, Holdup, holdup_at, edit_holdup);
ROW_ACCESSORS(HoldupTracker, marks, EventId, HoldupId, mark_of, edit_mark);

HoldupTracker *holdups_new(HoldupSources sources)
{
    HoldupTracker *tracker = g_new(HoldupTracker, 1);
    *tracker = (HoldupTracker){ .from = sources };
    return tracker;
}

static void forget(HoldupTracker *tracker)
{
    rows_clear(&tracker->vertices);
    rows_clear(&tracker->holdups);
    rows_clear(&tracker->marks);
}

void holdups_free(HoldupTracker *tracker)
{
    forget(tracker);
    g_free(tracker);
}

/* The waits */

static int64_t time_of_wait(const HoldupTracker *tracker, ProcessId process,
                            const LastingWait *wait)
{
    return MAX(horizons_time_after(tracker->from.horizons, wait->since),
               stills_lasting(tracker->from.stills, process).time);
}

static void add_wait(HoldupTracker *tracker, ProcessId process, LastingWait wait)
{
    int64_t time = time_of_wait(tracker, process, &wait);
    edit_vertex(tracker, process)->own = wait;
    Vertex *server = edit_vertex(tracker, wait.server);
    server->unvisited = ++server->callers;
    if (time > server->longest_time) {
        server->longest = wait;
        server->longest_time = time;
    }
    if (wait.lock_held_in && time >= LONG_NS) {
        server->lock_is_guess = wait.is_guess && (!server->lock_held_in || server->lock_is_guess);
        server->lock_held_in = wait.lock_held_in;
    }
}

/* Gives the processes in an order in which each stands before the one that it waits for. Those in a
 * cycle are left out. */
static GArray *sort_by_waits(HoldupTracker *tracker, uint32_t count)
{
    GArray *order = g_array_new(false, false, sizeof(ProcessId));
    for (ProcessId first = 1; first <= count; first++) {
        if (vertex_at(tracker, first)->callers > 0)
            continue;
        for (ProcessId at = first; at && vertex_at(tracker, at)->unvisited == 0;) {
            const Vertex *vertex = vertex_at(tracker, at);
            g_array_append_val(order, at);
            at = vertex->own.server;
            if (at) {
                edit_vertex(tracker, at)->behind += vertex->behind + 1;
                edit_vertex(tracker, at)->unvisited--;
            }
        }
    }
    return order;
}

/* The reasons. Each gives the event that shows its kind of holdup, or NO_EVENT. */

typedef struct {
    const HoldupSources *from;
    ProcessId process;
    const Vertex *vertex;
    Still still;
    bool stands;     /* outside a behaviour's loop, for long */
    bool is_awaited; /* for long */
    Holdup *holdup;  /* to which a reason may add */
} Suspect;

static EventId blocks_in_send(const Suspect *suspect)
{
    return suspect->stands && suspect->still.wait == WAIT_SEND ? suspect->still.record : NO_EVENT;
}

/* A holder that goes on with its work may be a leader, which is meant to keep its lock. */
static EventId holds_lock(const Suspect *suspect)
{
    EventId doing = stills_latest_doing(suspect->from->stills, suspect->process);
    bool goes_on =
        !suspect->stands && !suspect->vertex->own.server && doing > suspect->vertex->longest.since;
    suspect->holdup->is_guess = suspect->vertex->lock_is_guess || goes_on;
    return suspect->vertex->lock_held_in;
}

static EventId postpones(const Suspect *suspect)
{
    EventId postponed = stills_postponing(suspect->from->stills, suspect->process);
    suspect->holdup->is_guess = has_gap_after(suspect->from->basics, postponed);
    return suspect->is_awaited && !suspect->stands ? postponed : NO_EVENT;
}

static RequestFacts longest_request(const Suspect *suspect)
{
    const RequestTracker *requests = suspect->from->requests;
    return requests_describe(requests,
                             requests_of_event(requests, suspect->vertex->longest.since).request);
}

/* A server that has something else to say to these callers is no pool that has run dry. Nor is one
 * whose borrowers are all in a call to what they have borrowed. */
static EventId has_lent_all(const Suspect *suspect)
{
    RequestFacts request = longest_request(suspect);
    if (!suspect->is_awaited || suspect->stands || !request.sent)
        return NO_EVENT;
    g_autoptr(GArray) kept = loans_kept(suspect->from->loans, suspect->process, request.sent);
    suspect->holdup->is_guess = !loans_have_returned(suspect->from->loans, suspect->process);
    for (guint i = 0; kept && i < kept->len; i++) {
        const Loan *loan = &g_array_index(kept, Loan, i);
        if (deadlocks_lasting_wait(suspect->from->deadlocks, loan->borrower).server != loan->item)
            return loan->tag == request.tag ? loan->lent_in : NO_EVENT;
    }
    return NO_EVENT;
}

/* A loop of a process's own may leave messages lying, or take them in batches between sleeps. */
static EventId has_queue(const Suspect *suspect)
{
    const Still *still = &suspect->still;
    bool has_callers = suspect->is_awaited && (suspect->vertex->callers > 1 || still->queued > 0);
    bool has_mail = still->queued >= NOTABLE_MAIL && still->wait >= WAIT_READ;
    suspect->holdup->is_guess = stills_is_in_doubt(suspect->from->stills, still);
    return suspect->stands && (has_callers || has_mail) ? still->record : NO_EVENT;
}

static EventId awaits_child(const Suspect *suspect)
{
    Wait wait = suspect->still.wait;
    return suspect->stands && (wait == WAIT_START || wait == WAIT_STOP) ? suspect->still.record
                                                                        : NO_EVENT;
}

/* Only a server that is known to show its takes can be missing one. */
static EventId leaves_call_lying(const Suspect *suspect)
{
    EventId take = suspect->holdup->latest_take;
    return suspect->is_awaited && take < longest_request(suspect).sent ? take : NO_EVENT;
}

/* Gives the latest reading of the mailbox, if it has long had at least so many messages. The holdup
 * gets the first such reading. */
static Reading lasting_mail(const Suspect *suspect, int64_t least, bool may_fall)
{
    const Subject *subject = readings_of_process(suspect->from->readings, suspect->process);
    Reading last = latest_reading(subject, GAUGE_MAILBOX), first = last;
    if (last.value < least ||
        !readings_is_current(suspect->from->readings, subject->system, last.event))
        return (Reading){ 0 };
    const GArray *series = subject->series[GAUGE_MAILBOX];
    for (guint i = series->len; i-- > 0;) {
        Reading earlier = g_array_index(series, Reading, i);
        if (earlier.value < least || (!may_fall && earlier.value > first.value))
            break;
        first = earlier;
    }
    suspect->holdup->earlier = first;
    suspect->holdup->time = last.ns - first.ns;
    return suspect->holdup->time >= LONG_NS ? last : (Reading){ 0 };
}

/* A mailbox that keeps growing is told of as growth. */
static EventId has_backlog(const Suspect *suspect)
{
    Reading last = lasting_mail(suspect, BACKLOG, true);
    double drained = (double)(suspect->holdup->earlier.value - last.value);
    double seconds = (double)suspect->holdup->time / NS_PER_SECOND;
    const Growth *growth = growth_of_event(suspect->from->growth, last.event);
    bool grows = growth && growth->gauge == GAUGE_MAILBOX;
    return !grows && drained * SLOW_DRAIN_SECONDS < (double)last.value * seconds ? last.event
                                                                                 : NO_EVENT;
}

/* A server that has put calls aside has taken them out of its mailbox, and one that is hung has
 * not. That tells them apart where the trace shows no take. */
static EventId is_deaf(const Suspect *suspect)
{
    uint32_t callers = suspect->vertex->callers;
    suspect->holdup->is_guess = true;
    return suspect->is_awaited && callers > 1 &&
                   !takes_latest(suspect->from->takes, suspect->process)
               ? lasting_mail(suspect, callers, false).event
               : NO_EVENT;
}

static bool is_in_receive(const Suspect *suspect)
{
    return suspect->still.wait == WAIT_OTHER || suspect->still.wait == WAIT_CALLBACK;
}

/* A function that is alone on the stack is a loop, which waits for nothing in particular. */
static EventId has_lost_child(const Suspect *suspect)
{
    suspect->holdup->crashed_child = suspect->vertex->crashed_child;
    suspect->holdup->is_guess = true;
    return is_in_receive(suspect) && suspect->still.depth > 1 && suspect->vertex->crashed_child
               ? suspect->still.record
               : NO_EVENT;
}

static EventId is_silent(const Suspect *suspect)
{
    suspect->holdup->is_guess = true;
    return is_in_receive(suspect) &&
                   MIN(suspect->still.time, suspect->vertex->longest_time) >= SILENCE_NS
               ? suspect->still.record
               : NO_EVENT;
}

static Holdup examine(const HoldupTracker *tracker, ProcessId process)
{
    static EventId (*const reasons[HOLDUP_COUNT])(const Suspect *) = {
        [HOLDUP_SEND] = blocks_in_send,
        [HOLDUP_LOCK] = holds_lock,
        [HOLDUP_POSTPONED] = postpones,
        [HOLDUP_POOL] = has_lent_all,
        [HOLDUP_QUEUE] = has_queue,
        [HOLDUP_CHILD] = awaits_child,
        [HOLDUP_UNTAKEN] = leaves_call_lying,
        [HOLDUP_BACKLOG] = has_backlog,
        [HOLDUP_DEAF] = is_deaf,
        [HOLDUP_ORPHAN] = has_lost_child,
        [HOLDUP_SILENCE] = is_silent,
    };
    const Vertex *vertex = vertex_at(tracker, process);
    Still still = stills_lasting(tracker->from.stills, process);
    Holdup holdup;
    Suspect suspect = { &tracker->from,
                        process,
                        vertex,
                        still,
                        .stands = still.wait > WAIT_LOOP && still.time >= LONG_NS,
                        .is_awaited = vertex->longest_time >= LONG_NS,
                        .holdup = &holdup };
    if (!still.record && !vertex->callers && !readings_of_process(tracker->from.readings, process))
        return (Holdup){ 0 };
    EventId take = takes_latest(tracker->from.takes, process);
    if (has_gap_after(tracker->from.basics, take))
        take = NO_EVENT;
    for (HoldupKind kind = HOLDUP_NONE + 1; kind < HOLDUP_COUNT; kind++) {
        holdup = (Holdup){ kind,
                           process,
                           vertex->root,
                           .latest_take = take,
                           .waiting = vertex->behind,
                           .time = MAX(still.time, vertex->longest_time) };
        holdup.evidence = reasons[kind](&suspect);
        if (holdup.evidence)
            return holdup;
    }
    return (Holdup){ 0 };
}

/* The review */

/* A link or a monitor would have woken the parent. */
static void note_crash(HoldupTracker *tracker, ProcessId child)
{
    const HoldupSources *from = &tracker->from;
    ProcessId parent =
        process_named(from->basics, processes_parent(from->basics->processes, child));
    EventId exit = processes_exit(from->basics->processes, child);
    if (parent && stills_latest_doing(from->stills, parent) < exit &&
        !stills_was_told_of_exit(from->stills, parent, exit) &&
        !exits_were_linked(from->exits, parent, child))
        edit_vertex(tracker, parent)->crashed_child = exit;
}

/* Several chains of waits can end at one root, which keeps one holdup. The kind that comes first
 * in HoldupKind wins, and within a kind the holder that is nearest to the root. */
static void note_holdup(HoldupTracker *tracker, Holdup holdup)
{
    Vertex *root = edit_vertex(tracker, holdup.root);
    if (!root->holdup)
        root->holdup = rows_new_id(&tracker->holdups);
    else if (holdup_at(tracker, root->holdup)->kind <= holdup.kind)
        return;
    *edit_holdup(tracker, root->holdup) = holdup;
}

static void mark(HoldupTracker *tracker, EventId event, HoldupId id)
{
    if (event && id)
        *edit_mark(tracker, event) = id;
}

static HoldupId holdup_behind(const HoldupTracker *tracker, ProcessId process)
{
    return vertex_at(tracker, vertex_at(tracker, process)->root)->holdup;
}

void holdups_review(HoldupTracker *tracker)
{
    const HoldupSources *from = &tracker->from;
    if (tracker->reviewed == messages_last_reviewed(from->messages))
        return;
    tracker->reviewed = messages_last_reviewed(from->messages);
    forget(tracker);
    if (losses_hide_the_end(from->basics->losses))
        return;
    uint32_t count = processes_count(from->basics->processes);
    for (ProcessId id = 1; id <= count; id++) {
        LastingWait wait = deadlocks_lasting_wait(from->deadlocks, id);
        if (wait.server)
            add_wait(tracker, id, wait);
        if (incidents_has(from->incidents, id))
            note_crash(tracker, id);
    }

    /* Backward, each comes after the one that it waits for, and so takes its root. */
    g_autoptr(GArray) order = sort_by_waits(tracker, count);
    for (guint i = order->len; i-- > 0;) {
        ProcessId id = g_array_index(order, ProcessId, i);
        Vertex *vertex = edit_vertex(tracker, id);
        vertex->root = vertex->own.server ? vertex_at(tracker, vertex->own.server)->root : id;
        Holdup holdup = vertex->root && !processes_exit(from->basics->processes, id)
                            ? examine(tracker, id)
                            : (Holdup){ 0 };
        if (holdup.kind)
            note_holdup(tracker, holdup);
    }
    for (ProcessId id = 1; tracker->holdups.last_id && id <= count; id++) {
        mark(tracker, vertex_at(tracker, id)->own.event, holdup_behind(tracker, id));
        mark(tracker, stills_lasting(from->stills, id).record, holdup_behind(tracker, id));
    }
    for (HoldupId id = 1; id <= tracker->holdups.last_id; id++)
        mark(tracker, holdup_at(tracker, id)->evidence, id);
}

const Holdup *holdups_of_event(const HoldupTracker *tracker, EventId event)
{
    HoldupId id = *mark_of(tracker, event);
    return id ? holdup_at(tracker, id) : NULL;
}

const Holdup *holdups_of_process(const HoldupTracker *tracker, ProcessId process)
{
    HoldupId id = holdup_behind(tracker, process);
    return id ? holdup_at(tracker, id) : NULL;
}
