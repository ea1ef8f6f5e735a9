/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/identity/nodes.h"

#include "analysis/storage/rows.h"
#include "analysis/storage/table.h"
#include "analysis/storage/texts.h"
#include "etf/term.h"
#include "syntax/escape.h"

typedef struct {
    const char *name;
    uint64_t name_hash;
    uint32_t creation;
    uint32_t atom_size; /* if `name` has the very bytes of its atom, their number; else 0 */
    SystemId system;
    bool is_unnamed;  /* nonode@nohost: distribution is off */
    bool has_written; /* it is the node of some traced process */
    bool was_renamed; /* it is taken to be one system with another node */
} Node;

struct NodeTracker {
    Rows nodes;
    Table by_name_and_creation;
    Table latest_by_name;
    Texts names;
    NodeId writer;
    bool has_several_writers;
};

ROW_ACCESSORS(NodeTracker, nodes, NodeId, Node, node_at, edit_node);

NodeTracker *nodes_new(void)
{
    NodeTracker *tracker = g_new0(NodeTracker, 1);
    return tracker;
}

void nodes_free(NodeTracker *tracker)
{
    rows_clear(&tracker->nodes);
    table_clear(&tracker->by_name_and_creation);
    table_clear(&tracker->latest_by_name);
    texts_clear(&tracker->names);
    g_free(tracker);
}

/* A system has the number of its first node. */
static SystemId system_begun_by(NodeId node)
{
    return (SystemId)node;
}

static NodeId add_node(NodeTracker *tracker, const EtfIdentifier *identifier, uint64_t name_hash)
{
    TEXT_ON_STACK(name, ETF_NAME_SIZE);
    etf_add_name(&name, identifier->node);
    bool is_plain = name.length == identifier->node.size && g_str_is_ascii(text_string(&name));
    NodeId node = rows_new_id(&tracker->nodes);
    *edit_node(tracker, node) = (Node){
        .name = texts_keep(&tracker->names, text_string(&name)),
        .name_hash = name_hash,
        .creation = identifier->creation,
        .atom_size = is_plain ? identifier->node.size : 0,
        .system = system_begun_by(node),
        .is_unnamed = etf_atom_is(identifier->node, "nonode@nohost"),
    };
    if (!nodes_latest_named(tracker, name_hash))
        table_set(&tracker->latest_by_name, name_hash, node);
    return node;
}

NodeId nodes_identify(NodeTracker *tracker, const EtfIdentifier *identifier)
{
    /* Nearly every identifier is of the node that wrote it, and comparing is faster than hashing.
     */
    const Node *writer = node_at(tracker, tracker->writer);
    if (writer->atom_size > 0 && writer->atom_size == identifier->node.size &&
        writer->creation == identifier->creation &&
        memcmp(writer->name, identifier->node.bytes, identifier->node.size) == 0)
        return tracker->writer;

    uint64_t name_hash = etf_hash_atom(identifier->node);
    uint64_t key = etf_mix(name_hash, identifier->creation);
    NodeId node = table_get(&tracker->by_name_and_creation, key);
    if (!node) {
        node = add_node(tracker, identifier, name_hash);
        table_set(&tracker->by_name_and_creation, key, node);
    }
    return node;
}

static uint64_t system_of_identifier(void *tracker, const EtfIdentifier *identifier)
{
    return nodes_system(tracker, nodes_identify(tracker, identifier));
}

uint64_t nodes_hash_term(NodeTracker *tracker, EtfTerm term, bool *has_reference)
{
    EtfHasher hasher = { .node = system_of_identifier, .data = tracker };
    uint64_t hash = etf_hash(&hasher, term);
    if (has_reference)
        *has_reference = hasher.met_reference;
    return hash;
}

NodeId nodes_writer(const NodeTracker *tracker)
{
    return tracker->writer;
}

/* The writer has changed from a named node to an unnamed one, or the other way round. */
static void judge_rename(NodeTracker *tracker, NodeId writer, bool process_goes_on)
{
    Node *node = edit_node(tracker, writer), *before = edit_node(tracker, tracker->writer);
    if (!node->has_written && process_goes_on) {
        node->system = before->system;
        node->was_renamed = before->was_renamed = true;
    } else if (node->was_renamed && !node->is_unnamed) {
        /* Distribution never starts twice with one creation. So what looked like a rename was
         * two systems, whose files have been merged. */
        node->system = system_begun_by(writer);
        before->system = system_begun_by(tracker->writer);
        node->was_renamed = before->was_renamed = false;
    }
}

void nodes_change_writer(NodeTracker *tracker, NodeId writer, bool process_goes_on)
{
    assert(writer != tracker->writer);
    Node *node = edit_node(tracker, writer);
    if (tracker->writer && node->is_unnamed != node_at(tracker, tracker->writer)->is_unnamed)
        judge_rename(tracker, writer, process_goes_on);
    const Node *former = node_at(tracker, tracker->writer);
    tracker->has_several_writers |=
        tracker->writer && former->system != node->system && former->name != node->name;
    table_set(&tracker->latest_by_name, node->name_hash, writer);
    node->has_written = true;
    tracker->writer = writer;
}

bool nodes_has_several_writers(const NodeTracker *tracker)
{
    return tracker->has_several_writers;
}

SystemId nodes_system(const NodeTracker *tracker, NodeId node)
{
    return node_at(tracker, node)->system;
}

const char *nodes_name(const NodeTracker *tracker, NodeId node)
{
    return node_at(tracker, node)->name;
}

uint64_t nodes_name_hash(const NodeTracker *tracker, NodeId node)
{
    return node_at(tracker, node)->name_hash;
}

NodeId nodes_latest_named(const NodeTracker *tracker, uint64_t name_hash)
{
    return table_get(&tracker->latest_by_name, name_hash);
}
