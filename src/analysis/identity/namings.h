/* How each process was known, over time. A naming is a stretch of a process's life with one
 * registered name, or none, and one spelling of its pid. Events refer to namings, so each shows
 * the name of its moment, and a name that is learned late reaches the earlier events too.
 *
 * This only keeps them. The process tracker decides on spellings, the name tracker on names,
 * and the role tracker on roles.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/identity/nodes.h"

#include <glib.h>

/* What a process is, in words that stay the same from run to run. See roles/roles.h. */
typedef struct {
    const char *text; /* as filters spell it, which differs from Erlang only in what is a string */
    const char *in_erlang;
    const char *in_elixir;
    bool is_guess;
} Role;

/* The few words that a row has for a process, such as "rabbit_channel" and "10.0.0.7:39176 1". */
typedef struct {
    const Role *kind;
    const char *detail; /* what singles it out among its kind, or NULL */
    uint32_t bearers;   /* how many processes have been called so */

    /* How many of its kind have had a detail that ends as this one does, from its last joint on. */
    const uint32_t *sharers;
    uint32_t endings; /* `sharers` points here in the names whose ending is this whole detail */
} ShortName;

/* Whether a narrow row may show a detail from here on, which is at a port or at a word. */
static inline bool short_name_has_joint(const char *detail, const char *at)
{
    return at == detail || (at[0] == ':' && g_ascii_isdigit(at[1])) ||
           (at[-1] == ' ' && !g_ascii_isdigit(*at));
}

/* A process or port as it was known at some event. All zero if there is none. */
typedef struct {
    ProcessId process;
    SystemId system;
    const char *text;  /* <app@host.499.0> */
    const char *local; /* <0.499.0> */
    const char *node;  /* equal names are the same pointer */
    const char *name;  /* NULL if it had none */

    /* The best that is known of its whole life. Each may be NULL. */
    const Role *role;
    const Role *label; /* whole, where the role has at most a word of it */
    const ShortName *short_name;
} Party;

typedef struct Namings Namings;

Namings *namings_new(const NodeTracker *nodes);
void namings_free(Namings *namings);

/* Begins a naming in which the process is spelled as this pid or port. It keeps its name. */
NamingId namings_respell(Namings *namings, ProcessId process, NodeId node,
                         const EtfToken *identifier);

/* Begins a naming with another name, or with none for NULL. The caller keeps the string alive. */
NamingId namings_rename(Namings *namings, ProcessId process, const char *name);

/* Gives a name to a naming that had none. */
void namings_name_in_hindsight(Namings *namings, NamingId naming, const char *name);

/* The caller keeps the role alive. */
void namings_set_role(Namings *namings, ProcessId process, const Role *role,
                      const ShortName *short_name);
void namings_set_label(Namings *namings, ProcessId process, const Role *label);

NamingId namings_current(const Namings *namings, ProcessId process);

bool namings_is_port(const Namings *namings, NamingId naming);
ProcessId namings_process(const Namings *namings, NamingId naming);
NodeId namings_node(const Namings *namings, NamingId naming);
SystemId namings_system(const Namings *namings, NamingId naming);
uint64_t namings_node_hash(const Namings *namings, NamingId naming);
const char *namings_name(const Namings *namings, NamingId naming);
Party namings_party(const Namings *namings, NamingId naming);

/* The process in its latest spelling, with the last name that it had even if it has lost that. */
Party namings_last_known(const Namings *namings, ProcessId process);

/* Whether the name is {global, _} or {via, _, _}. A process can have those beside a local name. */
static inline bool name_is_global(const char *name)
{
    return name[0] == '{';
}
