/* The dissector of trace records, and the plugin's entry point.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "epan/analysis_fields.h"
#include "epan/cause_fields.h"
#include "epan/columns.h"
#include "epan/damage.h"
#include "epan/erlterm.h"
#include "epan/event_fields.h"
#include "epan/mention_field.h"
#include "epan/party_fields.h"
#include "epan/problems.h"
#include "epan/row_limit.h"
#include "epan/sample_fields.h"
#include "epan/session.h"
#include "epan/sockets/folding.h"
#include "epan/sockets/socket_fields.h"
#include "epan/sockets/transport.h"
#include "epan/state_fields.h"
#include "epan/term_match.h"
#include "epan/views/views.h"

static int protocol = -1;
static int subtree;

/* TCP's reassembly notes the number of its layer, which must be the same with a tree and without.
 */
static void add_term(const EventFrame *frame, proto_tree *tree, bool needs_layer)
{
    const TraceRecord *record = &frame->report.record;
    int offset = TRACE_HEADER_SIZE + (record->damaged ? TRACE_DAMAGE_HEADER_SIZE : 0);
    if (record->envelope.term.start || record->status != ETF_OK)
        erlterm_dissect_record(frame->tvb, offset, frame->pinfo, tree, record, &frame->source,
                               needs_layer);
}

static proto_tree *add_protocol(const EventFrame *frame, proto_tree *parent)
{
    proto_item *item = proto_tree_add_item(parent, protocol, frame->tvb, 0,
                                           (int)tvb_captured_length(frame->tvb), ENC_NA);
    return proto_item_add_subtree(item, subtree);
}

/* The rows come in the order in which a reader needs them: what happened and what went wrong, the
 * changes of a state, the term, the frames that belong with it, who the parties are, the request
 * and its time, the causes, and the life of the process. */
static int dissect(tvbuff_t *tvb, packet_info *pinfo, proto_tree *parent, void *data _U_)
{
    int size = (int)tvb_captured_length(tvb);
    const uint8_t *bytes = size > 0 ? tvb_get_ptr(tvb, 0, size) : NULL;
    EventFrame frame;
    frame.pinfo = pinfo;
    frame.tvb = tvb;
    TraceRecord *record = &frame.report.record;
    trace_record_decode(record, bytes, (size_t)size);
    frame.source = erlterm_adopt(tvb, bytes, pinfo, record);
    frame.damage = report_damage(record, (unsigned)size, tvb_reported_length(tvb));
    session_analyse(&frame);
    columns_set(&frame);
    bool has_socket = transport_applies(&frame);
    views_tap(&frame);

    bool wanted = is_wanted(parent, protocol);
    /* tshark's -z io,phs counts the top rows of a tree without asking for any. */
    proto_tree *tree = add_protocol(&frame, parent);
    if (wanted)
        event_fields_add_heading(&frame, tree);
    damage_add_experts(&frame, tree);
    problems_add(&frame, tree);
    if (wanted)
        state_fields_add_changes(&frame, tree);
    add_term(&frame, tree, has_socket);
    SocketFrame socket;
    if (has_socket) {
        socket = transport_prepare(&frame);
        socket_fields_add(&frame, tree, &socket.found);
    }
    if (wanted) {
        event_fields_add(&frame, tree);
        analysis_fields_add_links(&frame, tree);
        party_fields_add(&frame, tree);
        sample_fields_add(&frame, tree);
        analysis_fields_add_request_and_times(&frame, tree);
        cause_fields_add(&frame, tree);
        state_fields_add_links(&frame, tree);
        analysis_fields_add_stack(&frame, tree);
        party_fields_add_life(&frame, tree);
        columns_add_fields(&frame, tree);
        mention_field_add(&frame, tree);
    }
    if (has_socket) {
        transport_dissect(&frame, parent, &socket);
        folding_make_way(&frame, tree);
    }
    return MAX(size, 1);
}

/* Opens our rows when the first file is read. After that, they are as the user leaves them. */
static void expand_once(void)
{
    static bool done;
    if (!done) {
        tree_expanded_set(subtree, true);
        erlterm_expand();
    }
    done = true;
}

static void register_protocols(void)
{
    protocol = proto_register_protocol("Erlang Trace", "ErlTrace", "erltrace");
    proto_register_alias(protocol, "erlang_trace");
    event_fields_register(protocol);
    party_fields_register(protocol);
    analysis_fields_register(protocol);
    cause_fields_register(protocol);
    state_fields_register(protocol);
    mention_field_register(protocol);
    sample_fields_register(protocol);
    socket_fields_register(protocol);
    folding_register();
    damage_register(protocol);
    module_t *preferences = prefs_register_protocol(protocol, NULL);
    session_register(preferences);
    problems_register(protocol, preferences);
    transport_register(preferences);
    row_limit_register(preferences);
    register_subtrees(&subtree, 1);
    register_init_routine(expand_once);
    register_dissector("erltrace", dissect, protocol);
    columns_register(protocol, preferences);
    views_register(protocol);
    erlterm_register();
}

static void hand_off(void)
{
    erlterm_handoff();
    transport_handoff();
}

COMPAT_PLUGIN(WS_PLUGIN_DESC_DISSECTOR)
{
    static const proto_plugin plugin = { register_protocols, hand_off };
    proto_register_plugin(&plugin);
    term_match_register_function();
}
