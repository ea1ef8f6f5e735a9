/* Tells which identifiers belong to one running system. A node name with a new creation is a
 * new system, except that one which starts or stops distribution changes both and goes on.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/trackers.h"
#include "etf/term.h"
#include "syntax/escape.h"

Id nodes_find(Analysis *analysis, const EtfIdentifier *id)
{
    /* Nearly every identifier is of the node that wrote it. */
    const Node *writer = node_at(analysis, analysis->writer);
    if (writer->plain_size > 0 && writer->plain_size == id->node.size &&
        writer->creation == id->creation &&
        memcmp(writer->name, id->node.bytes, id->node.size) == 0)
        return analysis->writer;

    uint64_t name_hash = etf_hash_atom(id->node), key = etf_mix(name_hash, id->creation);
    Id node = table_get(&analysis->node_of_key, key);
    if (node)
        return node;

    TEXT_ON_STACK(name, KEPT_TEXT_SIZE);
    etf_add_name(&name, id->node);
    node = add_zeroed(analysis->nodes);
    *node_at(analysis, node) = (Node){
        .name = intern(analysis, &name),
        .name_hash = name_hash,
        .plain_size =
            name.length == id->node.size && g_str_is_ascii(text_string(&name)) ? id->node.size : 0,
        .creation = id->creation,
        .vm = node,
        .unnamed = etf_atom_is(id->node, "nonode@nohost"),
    };
    table_set(&analysis->node_of_key, key, node);
    if (!nodes_latest_named(analysis, name_hash))
        table_set(&analysis->node_of_key, name_hash, node);
    return node;
}

Id nodes_latest_named(const Analysis *analysis, uint64_t name_hash)
{
    return table_get(&analysis->node_of_key, name_hash);
}

static bool is_alive_in(const Analysis *analysis, Id vm, const EtfToken *process)
{
    Id known = table_get(&analysis->process_of_key, process_key(vm, process));
    return known && !process_at(analysis, known)->exited;
}

void nodes_note_writer(Analysis *analysis, Id id, const EtfToken *process)
{
    if (id == analysis->writer)
        return;
    Node *node = node_at(analysis, id), *before = node_at(analysis, analysis->writer);
    if (analysis->writer && node->unnamed != before->unnamed) {
        if (!node->has_written && is_alive_in(analysis, before->vm, process)) {
            node->vm = before->vm;
            node->renamed = before->renamed = true;
        } else if (node->renamed && !node->unnamed) {
            /* Distribution never starts twice with one creation: two systems' files were merged. */
            node->vm = id;
            before->vm = analysis->writer;
            node->renamed = before->renamed = false;
        }
    }
    table_set(&analysis->node_of_key, node->name_hash, id);
    node->has_written = true;
    analysis->writer = id;
}
