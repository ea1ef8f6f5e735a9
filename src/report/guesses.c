/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/guesses.h"

/* What a guess can be about. Each stands for one or more fields. */
enum {
    PARTNER = 1 << 0, /* which record is the other end of a message */
    PARTY = 1 << 1,   /* which process is at the other end */
    REPLY = 1 << 2,   /* that two messages are a request and its reply */
    OUTCOME = 1 << 3,
    BLAME = 1 << 4,
    RETURN = 1 << 5,
    PARENT = 1 << 6,
    CHAIN = 1 << 7, /* of exits */
    STAY = 1 << 8,  /* in a mailbox */
    SCHEDULER = 1 << 9,
    STACK = 1 << 10,
    TAKE = 1 << 11, /* which of the messages in a mailbox was taken */
    TIE = 1 << 12,  /* which exit this one follows from, other than through a link */
    INCIDENT = 1 << 13,
    LASTING = 1 << 14, /* that a call from before the trace lasts to its end */
    TABLE = 1 << 15,   /* what has ended a table */
};

/* clang-format off */
static const struct {
    unsigned topics;
    const char *text;

    /* A guess with this is shown by erltrace.cause.guess, and is about this one field. Nearly every
     * frame of a plain trace has such a guess, so they would drown those of erltrace.guess. */
    const char *cause_field;
} meanings[GUESS_COUNT] = {
    [GUESS_BY_CONTENT] = { PARTNER | PARTY, "The name or alias is unknown, so the message was paired by node and content", NULL },
    [GUESS_EQUAL_MESSAGES] = { PARTNER | PARTY, "Equal messages from several senders were under way, and were paired in order", NULL },
    [GUESS_ACROSS_GAP] = { PARTNER | PARTY | CHAIN, "Events were lost nearby, and the true partner may be among them", NULL },
    [GUESS_RECEIVED_FIRST] = { PARTNER | PARTY, "The receive was recorded first, and may be of an equal message from elsewhere", NULL },
    [GUESS_UNTRACED_ARRIVAL] = { PARTNER | PARTY, "The first of these equal sends may be from before the receiver was traced", NULL },
    [GUESS_WHICH_SEND] = { PARTNER, "The sender sent this message more than once, and another of those sends could be this one", NULL },
    [GUESS_CLOCKS] = { PARTNER, "The message repeats, and the nodes' clocks are not known well enough to tell which it was", NULL },
    [GUESS_UNREVIEWED] = { PARTNER | PARTY, "The message crossed nodes and holds no reference; only a second pass can check the pair", NULL },
    [GUESS_UNTRACED_RIVAL] = { PARTNER | PARTY, "An equal message came from a timer or an untraced sender, and may be this one", NULL },
    [GUESS_REPLIER] = { PARTY, "The reply's send is not in the trace, so it is credited to the server", NULL },
    [GUESS_FORWARDED] = { PARTY, "The request is credited to its caller, but went to another process first", NULL },
    [GUESS_MONITORED] = { PARTY, "The caller monitors several processes, of which only this one seemed to owe a reply", NULL },
    [GUESS_RAN_UNSEEN] = { LASTING, "The caller has run without leaving an event, so it may hide its events and be in another call", NULL },
    [GUESS_TIMEOUT] = { OUTCOME, "The caller did other work first, so its timeout may not be this request's", NULL },
    [GUESS_PAUSE] = { OUTCOME, "The protocol is unknown, so the caller's timeout may have been a pause", NULL },
    [GUESS_SLEEP] = { OUTCOME, "The owner ended its task after a timeout, which may have been a sleep and no wait for the result", NULL },
    [GUESS_REPLY_AFTER_DEATH] = { OUTCOME, "The server died before another process replied, and the caller is not traced", NULL },
    [GUESS_UNSEEN_REPLY] = { OUTCOME, "The caller's receives are not traced, so it may have had a reply that the trace does not show", NULL },
    [GUESS_NO_RETURN_ADDRESS] = { REPLY, "A reference came back, but the first message did not say who was asking", NULL },
    [GUESS_UNTAGGED_REPLY] = { REPLY, "This protocol has no tags, so two nodes' clocks decided which reply is whose", NULL },
    [GUESS_SERVED] = { BLAME, "The trace does not show which message the server had reached", NULL },
    [GUESS_RETURN_TO] = { RETURN, "return_to does not say how many calls it ends", NULL },
    [GUESS_CAUGHT] = { RETURN, "An untraced exception may have ended this call, and an outer one returned", NULL },
    [GUESS_STILL_OPEN] = { PARENT | STACK, "The enclosing function may have ended without an event", NULL },
    [GUESS_PARENT] = { PARENT | STACK, "An earlier return_to leaves open which call went on", NULL },
    [GUESS_STACK] = { STACK, "The trace leaves open which calls are further out in the stack", NULL },
    [GUESS_SCHEDULER] = { SCHEDULER, "The number may be a match specification's result, and not a scheduler's id", NULL },
    [GUESS_TRAPPED_EXIT] = { CHAIN, "The process trapped the exit signal, then ended with the same reason", NULL },
    [GUESS_EXIT_ORDER] = { CHAIN, "The linked exits are on two nodes, whose clocks decided which came first", NULL },
    [GUESS_COMMON_REASON] = { TIE | INCIDENT, "The process was told of the earlier exit, but both reasons may have the same atom by chance", NULL },
    [GUESS_EARLIER_TIE] = { INCIDENT, "An exit that this one follows from is tied to its incident by a guess", NULL },
    [GUESS_STOPPED_AFTER] = { TIE | INCIDENT, "The process stopped soon after it was told of the earlier exit, which may be chance", NULL },
    [GUESS_RESTART_PERIOD] = { TIE | INCIDENT, "The trace does not show for how long the supervisor counts a restart", NULL },
    [GUESS_TABLE_END] = { TABLE | TIE | INCIDENT, "The trace need not show every change of the table's owner, nor whether it was deleted", NULL },
    [GUESS_MATCHED_SENDER] = { PARTY, "A match specification added this pid, which need not be the sender", NULL },
    [GUESS_TAKEN] = { TAKE | STAY, "The mailbox may have held an equal message, from before the trace or taken by a callback", NULL },
    [GUESS_MAILBOX] = { STAY, "Another message of the same size may have been in the mailbox", NULL },

    [GUESS_INFERRED] = { 0, "The trace does not show which message the process had taken, so order and timing decided", "erltrace.cause_in" },
    [GUESS_WHICH_MESSAGE] = { 0, "The process was working on such a message, but an equal one could be meant", "erltrace.cause_in" },
    [GUESS_CAUSE_IN_GAP] = { 0, "Events were lost, and the process may have taken another message then", "erltrace.cause_in" },
    [GUESS_NO_RECEIVES] = { 0, "The receives of this process may not be traced", "erltrace.cause_in" },
    [GUESS_OUTSIDE_EXIT] = { 0, "Another process may have ended this one, whatever it was doing", "erltrace.cause_in" },
    [GUESS_TIMER] = { 0, "seq_trace does not show timers, and one may have set the process to other work since", "erltrace.cause_in" },
    [GUESS_RESUMED] = { 0, "The callback took no message, and the trace does not prove which earlier one it goes on with", "erltrace.cause_in" },
    [GUESS_TIME] = { 0, "The trace does not show when the server turned to the request, or whether it was blocked", "erltrace.time" },
    [GUESS_BEHIND] = { 0, "The trace does not show that the server was still busy with that", "erltrace.queued_behind" },
    [GUESS_CYCLE_WAITING] = { 0, "No caller in the cycle has timed out, so one may not be waiting at all", "erltrace.deadlock" },
    [GUESS_CYCLE_REPLY] = { 0, "A caller in the cycle may have had its reply, in a gap or because its receives are not traced", "erltrace.deadlock" },
    [GUESS_CYCLE_SERVER] = { 0, "A call in the cycle began before the trace, and may have gone to another process that its caller monitors", "erltrace.deadlock" },
    [GUESS_NO_LIMIT_REPORT] = { 0, "The supervisor logged the crash but no limit, so it may have stopped for a significant child", "erltrace.gave_up" },
    [GUESS_CUT_AWAY] = { 0, "The records that would show this exit to be deliberate may have been cut away", "erltrace.abnormal_exit" },
    [GUESS_KILL_IN_PAUSE] = { 0, "Messages were paused, and only they would show this kill to be deliberate", "erltrace.abnormal_exit" },
    [GUESS_SUPERVISOR] = { 0, "The process acts like a supervisor, but nothing says that it is one", "erltrace.gave_up" },
};
/* clang-format on */

const char *guess_text(Guess guess)
{
    return meanings[guess].text;
}

const char *guess_cause_field(Guess guess)
{
    return meanings[guess].cause_field;
}

static unsigned topics_of(Guesses guesses)
{
    unsigned topics = 0;
    for (Guess guess = 0; guess < GUESS_COUNT; guess++)
        topics |= has_guess(guesses, guess) ? meanings[guess].topics : 0;
    return topics;
}

bool report_outcome_is_guess(Guesses guesses)
{
    return (topics_of(guesses) & OUTCOME) != 0;
}

size_t report_doubted_fields(const ReportFrame *frame, const char *names[MOST_DOUBTED_FIELDS])
{
    const Findings *found = &frame->found;
    const TraceEvent *event = &frame->record.event;
    const RequestFindings *request = &found->request;
    bool is_request = request->part == PART_REQUEST,
         has_own_call = found->call.started || found->call.ended;
    bool sender_is_inferred = found->from.process && !event->from.start;
    bool recipient_is_inferred = found->message.received_in && found->message.paired_by_content;
    const struct {
        unsigned topic;
        bool is_present;
        const char *name;
    } fields[] = {
        { PARTNER, found->message.sent_in, "erltrace.sent_in" },
        { PARTNER, found->message.received_in, "erltrace.received_in" },
        { PARTNER, found->message.delivery_time != NO_DURATION, "erltrace.delivery_time" },
        { PARTY | (event->kind == EVENT_TOOK ? TAKE : 0), sender_is_inferred, "erltrace.from" },
        { PARTY, recipient_is_inferred, "erltrace.to.pid" },
        { PARTY, event->kind == EVENT_WAITING, "erltrace.to" },
        { LASTING, found->early_wait.lasts, "erltrace.still_waiting" },
        { REPLY, is_request && request->reply_in, "erltrace.reply_in" },
        { REPLY, is_request && request->reply_time != NO_DURATION, "erltrace.reply_time" },
        { REPLY, request->part == PART_REPLY, "erltrace.request_in" },
        { REPLY | OUTCOME, request->part == PART_DOWN, "erltrace.failed_request" },
        { REPLY | OUTCOME, is_request && request->outcome, "erltrace.outcome" },
        { BLAME, request->part == PART_SERVER_EXIT, "erltrace.exit_during" },
        { RETURN, found->call.return_in, "erltrace.return_in" },
        { RETURN, found->call.call_in, "erltrace.call_in" },
        { RETURN, has_own_call && found->call.duration != NO_DURATION, "erltrace.duration" },
        { RETURN, found->call.own_time != NO_DURATION, "erltrace.own_time" },
        { PARENT, found->call.parent_in, "erltrace.parent_in" },
        { STACK, found->call.open, "erltrace.depth" },
        { STACK, found->call.open, "erltrace.stack" },
        { CHAIN, found->exit.root_in, "erltrace.exit_root" },
        { CHAIN, found->exit.linked_exits, "erltrace.linked_exits" },
        { CHAIN | INCIDENT, found->incident.first_in, "erltrace.incident" },
        { found->incident.tie == TIE_LINK ? CHAIN : TIE, found->incident.follows_in,
          "erltrace.incident.follows" },
        { TABLE, found->table.gone_in, "erltrace.table_gone_in" },
        { TAKE, found->take.taken_in, "erltrace.taken_in" },
        { TAKE, found->take.received_in, "erltrace.received_in" },
        { TAKE | PARTNER, found->take.sent_in, "erltrace.sent_in" },
        { STAY, report_frame_stay(frame) != NO_DURATION, "erltrace.mailbox_time" },
        { SCHEDULER, event->elements[ELEMENT_SCHEDULER].start, "erltrace.scheduler" },
        { SCHEDULER, event->elements[ELEMENT_MATCH_RESULT].start, "erltrace.match_result" },
    };
    G_STATIC_ASSERT(G_N_ELEMENTS(fields) <= MOST_DOUBTED_FIELDS);

    unsigned topics = topics_of(found->guesses);
    size_t count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        if (fields[i].is_present && (fields[i].topic & topics))
            names[count++] = fields[i].name;
    }
    return count;
}
