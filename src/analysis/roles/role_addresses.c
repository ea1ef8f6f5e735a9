/* A name that was registered before the trace began has no known owner. But if what is sent to it
 * keeps arriving at one process, then that is most likely the owner. It stays a guess, since an
 * untraced owner could be passing the messages on.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/roles/role_state.h"
#include "etf/term.h"

/* One message is enough if it holds a reference, which makes it unlike any other. */
#define CONVINCING_DELIVERIES 2

ROW_ACCESSORS(RoleTracker, addresses, AddressId, UnknownName, address_at, edit_address);

static void note_address(RoleTracker *tracker, uint64_t hash, EtfTerm addressee)
{
    EtfTerm name_and_node[2];
    if (table_get(&tracker->address_by_hash, hash))
        return;
    AddressId id = rows_new_id(&tracker->addresses);
    edit_address(tracker, id)->name = role_key_of_term(
        tracker, etf_tuple(addressee, name_and_node, 2) ? name_and_node[0] : addressee);
    table_set(&tracker->address_by_hash, hash, id);
}

static void note_delivery(RoleTracker *tracker, UnknownName *address, EventId receive)
{
    ProcessId receiver = process_of(tracker->basics, receive);
    if (address->reached != receiver) {
        if (address->reached && !processes_exit(tracker->basics->processes, address->reached)) {
            address->is_ambiguous = true;
            role_withdraw_guess(tracker, address->reached);
        }
        address->reached = receiver;
        address->deliveries = 0;
    }
    if (address->is_ambiguous || address->deliveries >= CONVINCING_DELIVERIES)
        return;
    address->deliveries +=
        messages_has_reference(tracker->messages, receive) ? CONVINCING_DELIVERIES : 1;
    if (address->deliveries >= CONVINCING_DELIVERIES)
        role_learn_key(tracker, receiver, address->name, KEY_GUESSED_NAME);
}

void role_addresses_track(RoleTracker *tracker, const Event *event)
{
    bool is_send = event->seen->action == ACTION_SEND;
    if (!is_send && tracker->addresses.last_id == NO_ADDRESS)
        return;
    EventId partner = messages_partner(tracker->messages, event->id);
    uint64_t hash = messages_unknown_name(tracker->messages, is_send ? event->id : partner);
    if (!hash)
        return;
    if (is_send)
        note_address(tracker, hash, event->seen->other);
    if (partner)
        note_delivery(tracker, edit_address(tracker, table_get(&tracker->address_by_hash, hash)),
                      is_send ? partner : event->id);
}
