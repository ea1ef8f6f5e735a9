/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/vitals/loans.h"

#include "analysis/storage/rows.h"
#include "analysis/storage/table.h"
#include "etf/term.h"

/* A reply lends a pid that is an element of a tuple of up to this size, as in {ok, Pid}. A message
 * gives back one that is among so many of its first tokens. */
#define MOST_ELEMENTS 4
#define MOST_TOKENS 32

/* No pool has more to lend, and a server that names more is not followed further. */
#define MOST_ITEMS 1000

DEFINE_ID(ItemId, NO_ITEM);

/* A process that a server has lent, with its latest loan unless it is back. */
typedef struct {
    Loan loan;
    ProcessId process;
    ItemId next; /* of the same server */
} Item;

typedef struct {
    ItemId first;
    uint32_t items;
    bool has_returns;
    bool is_no_pool; /* it has named one process to a second caller, as a registry does */
} Lender;

struct LoanTracker {
    const Basics *basics;
    const RequestTracker *requests;
    const RoleTracker *roles;
    const ReadingTracker *readings;
    Rows lenders;
    Rows items;
    Table by_parties; /* the item of a lender and a process */
    Table last_words; /* by a server and its caller */
};

ROW_ACCESSORS(LoanTracker, lenders, ProcessId, Lender, lender_at, edit_lender);
ROW_ACCESSORS(LoanTracker, items, ItemId, Item, item_at, edit_item);

LoanTracker *loans_new(const Basics *basics, const RequestTracker *requests,
                       const RoleTracker *roles, const ReadingTracker *readings)
{
    LoanTracker *tracker = g_new(LoanTracker, 1);
    *tracker = (LoanTracker){ basics, requests, roles, .readings = readings };
    return tracker;
}

void loans_free(LoanTracker *tracker)
{
    rows_clear(&tracker->lenders);
    rows_clear(&tracker->items);
    table_clear(&tracker->by_parties);
    table_clear(&tracker->last_words);
    g_free(tracker);
}

/* The one pid in a reply. NO_PROCESS if it has none or several. */
static ProcessId named_in(const LoanTracker *tracker, EtfTerm reply)
{
    EtfTerm parts[MOST_ELEMENTS] = { reply }, pid = { 0 };
    for (size_t i = MAX(etf_tuple_elements(reply, parts, MOST_ELEMENTS), 1); i-- > 0;) {
        if (!etf_is(parts[i], ETF_PID))
            continue;
        if (pid.start)
            return NO_PROCESS;
        pid = parts[i];
    }
    return processes_known(tracker->basics->processes, pid);
}

static bool lives(const LoanTracker *tracker, ProcessId process)
{
    return !processes_exit(tracker->basics->processes, process);
}

static void lend(LoanTracker *tracker, ProcessId server, Loan loan)
{
    ProcessId process = loan.item;
    Lender *lender = edit_lender(tracker, server);
    ItemId id = table_get(&tracker->by_parties, key_of_pair(server, process));
    if (!id) {
        id = rows_new_id(&tracker->items);
        table_set(&tracker->by_parties, key_of_pair(server, process), id);
        *edit_item(tracker, id) = (Item){ .process = process, .next = lender->first };
        lender->first = id;
        lender->is_no_pool |= ++lender->items > MOST_ITEMS;
    }
    /* A pool takes back what a dead borrower had, with no message that names it. */
    Loan *latest = &edit_item(tracker, id)->loan;
    lender->is_no_pool |= latest->lent_in && lives(tracker, latest->borrower) &&
                          !lender->has_returns && !has_gap_after(tracker->basics, latest->lent_in);
    *latest = loan;
}

static void track_reply(LoanTracker *tracker, const Event *event)
{
    ProcessId process = named_in(tracker, event->seen->content.parts->body);
    Membership membership = requests_of_event(tracker->requests, event->id);
    if (!process || membership.part != PART_REPLY)
        return;
    RequestFacts request = requests_describe(tracker->requests, membership.request);
    if (request.server && process != request.server && process != request.caller)
        lend(tracker, request.server, (Loan){ event->id, request.caller, request.tag, process });
}

static void track_return(LoanTracker *tracker, const Event *event)
{
    EtfTerm message = event->seen->content.parts->body;
    EtfReader reader = etf_reader(message);
    EtfToken token;
    for (int read = 0; read < MOST_TOKENS && etf_next(&reader, &token); read++) {
        if (token.kind != ETF_PID)
            continue;
        ProcessId process =
            processes_known(tracker->basics->processes, (EtfTerm){ token.start, message.end });
        ItemId id = table_get(&tracker->by_parties, key_of_pair(event->process, process));
        if (item_at(tracker, id)->loan.lent_in) {
            edit_item(tracker, id)->loan = (Loan){ 0 };
            edit_lender(tracker, event->process)->has_returns = true;
        }
    }
}

static void track_last_word(LoanTracker *tracker, const Event *event)
{
    Membership membership = requests_of_event(tracker->requests, event->id);
    bool is_reply = event->seen->inbound && membership.part == PART_REPLY;
    ProcessId server = is_reply || membership.part == PART_REQUEST
                           ? requests_describe(tracker->requests, membership.request).server
                           : process_named(tracker->basics, event->other);
    if (is_reply || !event->seen->inbound)
        table_set(&tracker->last_words, key_of_pair(server, event->process),
                  is_reply ? event->id : NO_EVENT);
}

void loans_track(LoanTracker *tracker, const Event *event)
{
    const TraceMessage *message = event->seen->content.parts;
    const Lender *lender = lender_at(tracker, event->process);
    if (message && readings_count(tracker->readings) > 0)
        track_last_word(tracker, event);
    if (!message || lender->is_no_pool)
        return;
    if (event->seen->action == ACTION_SEND && message->kind == MESSAGE_REPLY)
        track_reply(tracker, event);
    else if (event->seen->action == ACTION_RECEIVE && lender->first)
        track_return(tracker, event);
}

static int oldest_first(gconstpointer left, gconstpointer right)
{
    const Loan *one = left, *other = right;
    return (one->lent_in > other->lent_in) - (one->lent_in < other->lent_in);
}

GArray *loans_kept(const LoanTracker *tracker, ProcessId server, EventId before)
{
    const Lender *lender = lender_at(tracker, server);
    if (!lender->first || lender->is_no_pool || roles_is_supervisor(tracker->roles, server) ||
        losses_hide_the_end(tracker->basics->losses))
        return NULL;
    g_autoptr(GArray) kept = g_array_new(false, false, sizeof(Loan));
    for (const Item *item = item_at(tracker, lender->first); item->process;
         item = item_at(tracker, item->next)) {
        const Loan *loan = &item->loan;
        if (loan->lent_in && loan->lent_in < before && lives(tracker, item->process) &&
            !has_gap_after(tracker->basics, loan->lent_in))
            g_array_append_vals(kept, loan, 1);
    }
    g_array_sort(kept, oldest_first);
    return kept->len > 0 ? g_steal_pointer(&kept) : NULL;
}

EventId loans_last_word(const LoanTracker *tracker, ProcessId server, ProcessId process)
{
    EventId reply = table_get(&tracker->last_words, key_of_pair(server, process));
    return has_gap_after(tracker->basics, reply) ? NO_EVENT : reply;
}

bool loans_have_returned(const LoanTracker *tracker, ProcessId server)
{
    return lender_at(tracker, server)->has_returns;
}
