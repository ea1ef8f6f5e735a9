/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/identity/namings.h"

#include "analysis/storage/rows.h"
#include "syntax/identifier.h"

typedef struct {
    ProcessId process;
    NodeId node;
    const char *text, *local, *name; /* as in Party */
} Naming;

typedef struct {
    NamingId current;
    NamingId last_named;
    const Role *role, *label;
    const ShortName *short_name;
} History;

struct Namings {
    const NodeTracker *nodes;
    Rows namings;
    Rows histories;
    GStringChunk *spellings;
};

ROW_ACCESSORS(Namings, namings, NamingId, Naming, naming_at, edit_naming);
ROW_ACCESSORS(Namings, histories, ProcessId, History, history_of, edit_history);

Namings *namings_new(const NodeTracker *nodes)
{
    Namings *namings = g_new(Namings, 1);
    *namings = (Namings){ nodes, .spellings = g_string_chunk_new(1 << 16) };
    return namings;
}

void namings_free(Namings *namings)
{
    rows_clear(&namings->namings);
    rows_clear(&namings->histories);
    g_string_chunk_free(namings->spellings);
    g_free(namings);
}

static NamingId begin_naming(Namings *namings, Naming naming)
{
    assert(naming.node && naming.text);
    NamingId id = rows_new_id(&namings->namings);
    History *history = edit_history(namings, naming.process);
    *edit_naming(namings, id) = naming;
    if (naming.name)
        history->last_named = id;
    return history->current = id;
}

static const char *spell(Namings *namings, const EtfToken *identifier, EtfSpelling spelling)
{
    TEXT_ON_STACK(text, ETF_IDENTIFIER_SIZE);
    etf_add_identifier(&text, identifier, spelling);
    return g_string_chunk_insert(namings->spellings, text_string(&text));
}

NamingId namings_respell(Namings *namings, ProcessId process, NodeId node,
                         const EtfToken *identifier)
{
    Naming naming = {
        .process = process,
        .node = node,
        .text = spell(namings, identifier, ETF_WITH_NODE),
        .local = spell(namings, identifier, ETF_LOCAL),
        .name = namings_name(namings, namings_current(namings, process)),
    };
    return begin_naming(namings, naming);
}

NamingId namings_rename(Namings *namings, ProcessId process, const char *name)
{
    Naming naming = *naming_at(namings, namings_current(namings, process));
    naming.name = name;
    return begin_naming(namings, naming);
}

void namings_name_in_hindsight(Namings *namings, NamingId id, const char *name)
{
    Naming *naming = edit_naming(namings, id);
    assert(!naming->name);
    naming->name = name;
    edit_history(namings, naming->process)->last_named = id;
}

void namings_set_role(Namings *namings, ProcessId process, const Role *role,
                      const ShortName *short_name)
{
    History *history = edit_history(namings, process);
    history->role = role;
    history->short_name = short_name;
}

void namings_set_label(Namings *namings, ProcessId process, const Role *label)
{
    edit_history(namings, process)->label = label;
}

NamingId namings_current(const Namings *namings, ProcessId process)
{
    return history_of(namings, process)->current;
}

ProcessId namings_process(const Namings *namings, NamingId naming)
{
    return naming_at(namings, naming)->process;
}

NodeId namings_node(const Namings *namings, NamingId naming)
{
    return naming_at(namings, naming)->node;
}

SystemId namings_system(const Namings *namings, NamingId naming)
{
    return nodes_system(namings->nodes, namings_node(namings, naming));
}

uint64_t namings_node_hash(const Namings *namings, NamingId naming)
{
    return nodes_name_hash(namings->nodes, namings_node(namings, naming));
}

const char *namings_name(const Namings *namings, NamingId naming)
{
    return naming_at(namings, naming)->name;
}

bool namings_is_port(const Namings *namings, NamingId naming)
{
    /* Of the two spellings, <...> and #Port<...>. */
    return naming && *naming_at(namings, naming)->text == '#';
}

Party namings_party(const Namings *namings, NamingId id)
{
    const Naming *naming = naming_at(namings, id);
    const History *history = history_of(namings, naming->process);
    return (Party){
        .process = naming->process,
        .system = nodes_system(namings->nodes, naming->node),
        .text = naming->text,
        .local = naming->local,
        .node = nodes_name(namings->nodes, naming->node),
        .name = naming->name,
        .role = history->role,
        .label = history->label,
        .short_name = history->short_name,
    };
}

Party namings_last_known(const Namings *namings, ProcessId process)
{
    const History *history = history_of(namings, process);
    Party party = namings_party(namings, history->current);
    party.name = namings_name(namings, history->last_named);
    return party;
}
