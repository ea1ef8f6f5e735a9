/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/roles/role_state.h"
#include "etf/term.h"
#include "event/facts.h"

RoleTracker *roles_new(const Basics *basics, const Secrets *secrets, const MessageTracker *messages,
                       const RequestTracker *requests, const SocketTracker *sockets)
{
    RoleTracker *tracker = g_new(RoleTracker, 1);
    *tracker = (RoleTracker){ basics, secrets, messages, requests, .sockets = sockets };
    return tracker;
}

void roles_free(RoleTracker *tracker)
{
    rows_clear(&tracker->actors);
    rows_clear(&tracker->roles);
    table_clear(&tracker->role_by_words);
    rows_clear(&tracker->short_names);
    table_clear(&tracker->short_name_by_words);
    texts_clear(&tracker->texts);
    rows_clear(&tracker->addresses);
    table_clear(&tracker->address_by_hash);
    rows_clear(&tracker->inquiries);
    table_clear(&tracker->inquiry_by_request);
    g_free(tracker);
}

void role_settle(RoleTracker *tracker, ProcessId process)
{
    Namings *namings = tracker->basics->namings;
    const Actor *actor = actor_at(tracker, process);
    const Role *role = role_compose(tracker, actor);
    const ShortName *former = namings_last_known(namings, process).short_name;
    namings_set_role(namings, process, role, role_compose_short_name(tracker, actor, role, former));
}

void role_learn_code(RoleTracker *tracker, ProcessId process, const Role *code, CodeSource source)
{
    /* What a process was started as stays, though a later snapshot may word it otherwise. */
    CodeSource known = actor_at(tracker, process)->code_source;
    if (!process || !code || source < known || (source == CODE_STARTED && known == source))
        return;
    Actor *actor = edit_actor(tracker, process);
    actor->code = code;
    actor->code_source = source;
    role_settle(tracker, process);
}

void role_learn_key(RoleTracker *tracker, ProcessId process, Key key, KeySource source)
{
    if (!process || !key.words || source < actor_at(tracker, process)->key_source)
        return;
    Actor *actor = edit_actor(tracker, process);
    actor->key = key;
    actor->key_source = source;
    role_settle(tracker, process);
}

void role_withdraw_guess(RoleTracker *tracker, ProcessId process)
{
    if (actor_at(tracker, process)->key_source != KEY_GUESSED_NAME)
        return;
    edit_actor(tracker, process)->key = (Key){ 0 };
    edit_actor(tracker, process)->key_source = KEY_UNKNOWN;
    role_settle(tracker, process);
}

void role_learn_supervisor(RoleTracker *tracker, ProcessId child, ProcessId supervisor)
{
    if (!child || !supervisor || child == supervisor)
        return;
    edit_actor(tracker, child)->supervisor = supervisor;
    edit_actor(tracker, supervisor)->is_supervisor = true;
}

static void learn_registered_name(RoleTracker *tracker, ProcessId process)
{
    const char *name = namings_last_known(tracker->basics->namings, process).name;
    if (name && !name_is_global(name))
        role_learn_key(tracker, process, role_key_of_name(tracker, name), KEY_NAME);
}

/* {global, Key}, {gproc, Key}, {registry, Registry, Key} or {via, Module, Name} */
static void learn_registry_key(RoleTracker *tracker, ProcessId process, EtfTerm name)
{
    EtfTerm parts[3], inner[3];
    size_t size = etf_tuple_elements(name, parts, 3);
    if (size < 2)
        return;
    EtfTerm key = parts[size - 1];
    bool is_of_gproc = etf_is_atom(parts[size - 2], "gproc");
    /* gproc's names are {n, Scope, Key}, and those via Registry {Registry, Key[, Value]}. */
    if (is_of_gproc && etf_tuple(key, inner, 3) && etf_is_atom(inner[0], "n"))
        key = inner[2];
    else if (etf_is_atom(parts[0], "via") && etf_is_atom(parts[1], "Elixir.Registry") &&
             etf_tuple_elements(key, inner, 3) >= 2)
        key = inner[1];
    role_learn_key(tracker, process, role_key_of_term(tracker, key), KEY_REGISTRY);
}

static bool says_nothing(const TraceStart *start)
{
    const TraceMfa *mfa = &start->mfa;
    return trace_start_is_hidden(start) ||
           (!start->fun.start && etf_atom_is(mfa->module, "erlang") &&
            etf_atom_is(mfa->function, "apply"));
}

static void learn_start(RoleTracker *tracker, ProcessId process, const TraceStart *start)
{
    if (!process || says_nothing(start))
        return;
    bool awaits_work = etf_atom_is(start->mfa.module, "Elixir.Task.Supervised");
    bool is_bare_fun = etf_is(start->fun, ETF_FUN) && !start->is_task;
    role_learn_code(tracker, process, role_of_start(tracker, start),
                    awaits_work   ? CODE_IDLE_TASK
                    : is_bare_fun ? CODE_FUN
                                  : CODE_STARTED);
    EtfToken fun;
    if (etf_match(start->fun, ETF_FUN, &fun) && etf_atom_is(fun.fun.module, "Elixir.ExUnit.Runner"))
        edit_actor(tracker, process)->may_be_test = true;
    if (start->is_supervisor)
        edit_actor(tracker, process)->is_supervisor = true;
}

static void track_spawn(RoleTracker *tracker, const Event *event)
{
    ProcessId child = processes_born_in(tracker->basics->processes, event);
    TraceStart start;
    if (!child || !trace_start_parse(&start, event->seen->function))
        return;
    learn_start(tracker, child, &start);
    learn_registry_key(tracker, child, start.name);
    if (start.name.start)
        learn_registered_name(tracker, child);
    if (start.parent_name.start)
        learn_registered_name(
            tracker,
            process_named(tracker->basics, processes_parent(tracker->basics->processes, child)));
}

static void track_listed_name(RoleTracker *tracker, const Event *event)
{
    TraceStart start;
    if (trace_start_parse_initial_call(&start, event->seen->name))
        learn_start(tracker, event->process, &start);
    else
        learn_registry_key(tracker, event->process, event->seen->name);
    learn_registered_name(tracker, event->process);
}

/* The user's module that a label such as {Phoenix.LiveView, CartLive, Topic} names, or NULL. */
static const Role *labelled_code(RoleTracker *tracker, EtfTerm label)
{
    static const char *const hosts[] = { "Elixir.Phoenix.Channel", "Elixir.Phoenix.LiveView",
                                         "Elixir.Phoenix.Socket", NULL };
    EtfTerm parts[3];
    EtfToken module;
    bool names_one = etf_leads_with_one_of(label, hosts) && etf_tuple(label, parts, 3) &&
                     etf_match(parts[1], ETF_ATOM, &module);
    return names_one ? role_of_module(tracker, module.atom) : NULL;
}

/* Only a process that lives until the recorder looks at it shows its label. So that the others of
 * its kind have the same role, the label's values go into the short name alone. */
static void learn_label(RoleTracker *tracker, ProcessId process, EtfTerm term)
{
    Key label = role_key_of_label(tracker, term);
    if (!process || !label.words)
        return;
    namings_set_label(tracker->basics->namings, process, label.words);
    edit_actor(tracker, process)->label = label.gist;
    role_learn_code(tracker, process, labelled_code(tracker, term), CODE_LABELLED);
    if (label.is_atom)
        role_learn_key(tracker, process, label, KEY_LABEL);
    role_settle(tracker, process);
}

static void track_description(RoleTracker *tracker, const Event *event)
{
    TraceFacts facts = trace_facts_parse(event->seen->facts);
    ProcessId process = event->process;
    TraceStart start;
    EtfTerm first_key;
    bool is_hidden = false;
    if (trace_start_parse_initial_call(&start, facts.initial_call)) {
        learn_start(tracker, process, &start);
        is_hidden = trace_start_is_hidden(&start);
    }
    if (process && trace_start_parse_running(&start, facts.running)) {
        /* Had we seen proc_lib start it, it would most likely be known by its module alone. */
        const Role *code =
            is_hidden ? role_of_module(tracker, start.mfa.module) : role_of_start(tracker, &start);
        role_learn_code(tracker, process, code, CODE_ON_STACK);
        edit_actor(tracker, process)->is_supervisor |= start.is_supervisor;
    }
    role_learn_code(tracker, process, role_of_driver(tracker, facts.driver), CODE_STARTED);

    role_learn_key(tracker, process, role_key_of_term(tracker, facts.child_id), KEY_CHILD_ID);
    learn_label(tracker, process, facts.label);
    /* The keys of a LiveView or a channel are the topics that it has subscribed to. */
    if (actor_at(tracker, process)->code_source != CODE_LABELLED &&
        etf_list_elements(facts.keys, &first_key, 1) == 1)
        learn_registry_key(tracker, process, first_key);
    learn_registered_name(tracker, process);
    role_learn_supervisor(tracker, process, process_with_pid(tracker->basics, facts.supervisor));
    if (process && facts.parent.start)
        edit_actor(tracker, process)->linked_parent =
            process_with_pid(tracker->basics, facts.parent);
}

/* A test of ExUnit's ends by sending {Pid, test_finished, Test}. */
static void learn_test(RoleTracker *tracker, const Event *send)
{
    EtfTerm parts[3];
    EtfToken module;
    if (!etf_tuple(send->seen->content.term, parts, 3) || !etf_is_atom(parts[1], "test_finished") ||
        !etf_match(etf_lookup(parts[2], "module"), ETF_ATOM, &module))
        return;
    role_learn_code(tracker, send->process, role_of_module(tracker, module.atom), CODE_STARTED);
    Key name = role_key_of_term(tracker, etf_lookup(parts[2], "name"));
    if (name.words)
        role_learn_key(tracker, send->process,
                       (Key){ name.words, .gist = role_short_name_of(tracker, name.words->text) },
                       KEY_CHILD_ID);
}

static void track_message(RoleTracker *tracker, const Event *event)
{
    const TraceMessage *message = event->seen->content.parts;
    TraceStart work;
    if (message->kind == MESSAGE_TASK && trace_start_parse(&work, message->body)) {
        work.is_task = true;
        learn_start(
            tracker,
            process_named(tracker->basics, messages_recipient(tracker->messages, event->id)),
            &work);
    }
    if (event->seen->action == ACTION_SEND && actor_at(tracker, event->process)->may_be_test)
        learn_test(tracker, event);
    role_children_track(tracker, event);
    role_addresses_track(tracker, event);
}

void roles_track(RoleTracker *tracker, const Event *event)
{
    TraceAction action = event->seen->action;
    SocketPart part = sockets_part(tracker->sockets, event->id);
    if (part == SOCKET_PART_DATA || part == SOCKET_PART_REPEAT)
        role_peers_track(tracker, event);
    if (event->seen->content.parts)
        track_message(tracker, event);
    else if (action == ACTION_SPAWN)
        track_spawn(tracker, event);
    else if (action == ACTION_REGISTER || action == ACTION_UNREGISTER)
        learn_registered_name(tracker, event->process);
    else if (action == ACTION_LIST_NAME)
        track_listed_name(tracker, event);
    else if (action == ACTION_DESCRIBE)
        track_description(tracker, event);
    else if (action == ACTION_OPEN)
        role_learn_code(tracker, processes_born_in(tracker->basics->processes, event),
                        role_of_driver(tracker, event->seen->name), CODE_STARTED);
}

const Role *roles_kind(const RoleTracker *tracker, ProcessId process)
{
    const Actor *actor = actor_at(tracker, process);
    return actor->code && !actor->key.is_atom
               ? actor->code
               : namings_last_known(tracker->basics->namings, process).role;
}

/* A supervisor spawns nothing but its children, unless a start function has work done on the side.
 * So a child must also be linked to it in the snapshot, or have acknowledged its start, which makes
 * its birth a request. */
ProcessId roles_supervisor(const RoleTracker *tracker, ProcessId process)
{
    const Actor *actor = actor_at(tracker, process);
    ProcessId known = roles_is_supervisor(tracker, actor->linked_parent) ? actor->linked_parent
                                                                         : actor->supervisor;
    ProcessId parent =
        process_named(tracker->basics, processes_parent(tracker->basics->processes, process));
    if (known || !roles_is_supervisor(tracker, parent))
        return known;
    EventId birth = processes_birth(tracker->basics->processes, process);
    return requests_of_event(tracker->requests, birth).request ? parent : NO_PROCESS;
}

ProcessId roles_linked_parent(const RoleTracker *tracker, ProcessId process)
{
    return actor_at(tracker, process)->linked_parent;
}

bool roles_is_supervisor(const RoleTracker *tracker, ProcessId process)
{
    return actor_at(tracker, process)->is_supervisor;
}
