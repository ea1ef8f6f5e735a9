/* Wireshark remembers which rows are open by their subtree type. So our protocol has a second type
 * for these frames, which the user opens and closes apart from the usual one.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "epan/sockets/folding.h"

#include "syntax/escape.h"

static int closed_subtree;

void folding_register(void)
{
    register_subtrees(&closed_subtree, 1);
}

/* The first protocol after ours that is more than a carrier of bytes, or NULL. */
static const field_info *decoded_protocol(const proto_tree *ours)
{
    static const char *const carriers[] = { "tcp", "udp", "data", NULL };
    for (const proto_node *node = ours->next; node; node = node->next) {
        const field_info *row = PNODE_FINFO(node);
        if (row->hfinfo->type == FT_PROTOCOL && row->tree_type >= 0 &&
            !g_strv_contains(carriers, row->hfinfo->abbrev))
            return row;
    }
    return NULL;
}

/* Opens a subtree the first time that it is seen, and from then on leaves it to the user. */
static void expand_once(int subtree)
{
    static wmem_map_t *expanded;
    if (!expanded)
        expanded = wmem_map_new(wmem_epan_scope(), g_direct_hash, g_direct_equal);
    if (!wmem_map_insert(expanded, GINT_TO_POINTER(subtree), expanded))
        tree_expanded_set(subtree, true);
}

/* A closed row must tell by itself. A reply, or a prepared query, does not name its request. */
static void add_heading(const ReportFrame *frame, proto_item *item)
{
    TEXT_ON_STACK(heading, LABEL_SIZE - sizeof "Erlang Trace: ");
    etf_add_name(&heading, frame->record.event.tag);
    if (frame->found.request.kind) {
        text_add(&heading, frame->found.request.part == PART_REPLY ? ", reply to " : ", ");
        text_add(&heading, frame->found.request.name);
    }
    proto_item_append_text(item, ": %s", text_string(&heading));
}

void folding_make_way(const EventFrame *frame, proto_tree *ours)
{
    const field_info *decoded = is_shown(ours) ? decoded_protocol(ours) : NULL;
    if (!decoded)
        return;
    expand_once(decoded->tree_type);
    add_heading(&frame->report, proto_item_add_subtree(ours, closed_subtree));
}
