/* Every role is worded for filters, for Erlang and for Elixir, since its term is gone once it is
 * shown.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/roles/role_state.h"
#include "etf/alias.h"
#include "etf/term.h"
#include "event/log_text.h"
#include "event/spelling.h"
#include "secrets/hide.h"
#include "syntax/escape.h"

/* A key that is longer says no more to a reader. */
#define KEY_SIZE 100
/* The recorder cuts a label at about this size. */
#define LABEL_SIZE 1024
#define ROLE_SIZE (2 * ETF_NAME_SIZE + KEY_SIZE)

/* In digits. Systems give clients their ports from 10000 up. */
#define SHORTEST_PEER_PORT 5

ROW_ACCESSORS(RoleTracker, roles, RoleId, Role, role_at, edit_role);

static const Role *keep_role(RoleTracker *tracker, Role words)
{
    Role role = { texts_keep(&tracker->texts, words.text),
                  texts_keep(&tracker->texts, words.in_erlang),
                  texts_keep(&tracker->texts, words.in_elixir), words.is_guess };
    uint64_t key = etf_mix(etf_mix(role.is_guess, (uintptr_t)role.text), (uintptr_t)role.in_elixir);
    RoleId id = table_get(&tracker->role_by_words, key);
    if (!id) {
        id = rows_new_id(&tracker->roles);
        *edit_role(tracker, id) = role;
        table_set(&tracker->role_by_words, key, id);
    }
    return role_at(tracker, id);
}

/* For words without a term in them, which Erlang spells as filters do. */
static const Role *keep(RoleTracker *tracker, const char *text, const char *in_elixir)
{
    return keep_role(tracker, (Role){ text, text, in_elixir, false });
}

static const Role *keep_name(RoleTracker *tracker, const char *name)
{
    return keep(tracker, name, etf_as_alias(name));
}

static const Role *keep_atom(RoleTracker *tracker, EtfAtom atom)
{
    TEXT_ON_STACK(name, ETF_NAME_SIZE);
    etf_add_name(&name, atom);
    return name.length > 0 ? keep_name(tracker, text_string(&name)) : NULL;
}

/* `first` may be NULL. */
static const Role *join(RoleTracker *tracker, const Role *first, const Role *second)
{
    if (!first)
        return second;
    g_autofree char *text = g_strjoin(" ", first->text, second->text, NULL);
    g_autofree char *in_erlang = g_strjoin(" ", first->in_erlang, second->in_erlang, NULL);
    g_autofree char *in_elixir = g_strjoin(" ", first->in_elixir, second->in_elixir, NULL);
    return keep_role(tracker, (Role){ text, in_erlang, in_elixir, false });
}

const Role *role_of_module(RoleTracker *tracker, EtfAtom module)
{
    /* Elixir's users know these by the module that they call. */
    static const struct {
        const char *module, *role;
    } better_known[] = {
        { "Elixir.Agent.Server", "Elixir.Agent" },
        { "Elixir.Supervisor.Default", "Elixir.Supervisor" },
        { "Elixir.Task.Supervised", "Elixir.Task" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(better_known); i++) {
        if (etf_atom_is(module, better_known[i].module))
            return keep_name(tracker, better_known[i].role);
    }
    return keep_atom(tracker, module);
}

static const Role *role_of_function(RoleTracker *tracker, const TraceMfa *mfa)
{
    TEXT_ON_STACK(text, ROLE_SIZE);
    TEXT_ON_STACK(in_elixir, ROLE_SIZE);
    trace_add_mfa(&text, mfa);
    etf_print_function(&in_elixir, mfa->module, mfa->function,
                       &(EtfStyle){ .syntax = &etf_elixir });
    text_add_char(&in_elixir, '/');
    text_add_uint(&in_elixir, mfa->arity);
    return keep(tracker, text_string(&text), text_string(&in_elixir));
}

static bool starts_with(EtfAtom atom, const char *prefix)
{
    return atom.size >= strlen(prefix) && memcmp(atom.bytes, prefix, strlen(prefix)) == 0;
}

/* A fun's number changes whenever its module does, so only the module is named. NULL for the funs
 * of a shell or a script, whose module tells nothing. */
static const Role *role_of_fun(RoleTracker *tracker, EtfAtom module)
{
    if (etf_atom_is(module, "erl_eval") || starts_with(module, "elixir_compiler_"))
        return NULL;
    const Role *home = keep_atom(tracker, module);
    return home ? join(tracker, keep(tracker, "fun in", "fn in"), home) : NULL;
}

static const Role *role_of_work(RoleTracker *tracker, const TraceStart *start)
{
    const TraceMfa *mfa = &start->mfa;
    EtfToken fun;
    if (etf_match(start->fun, ETF_EXPORT, &fun))
        return role_of_function(
            tracker, &(TraceMfa){ fun.fun.module, fun.fun.name, (uint32_t)fun.fun.arity, { 0 } });
    if (etf_match(start->fun, ETF_FUN, &fun))
        return role_of_fun(tracker, fun.fun.module);
    /* The compiler names a fun '-parent/1-fun-0-'. */
    if (starts_with(mfa->function, "-"))
        return role_of_fun(tracker, mfa->module);
    if (etf_atom_is(mfa->function, "init") || etf_atom_is(mfa->function, "init_it"))
        return role_of_module(tracker, mfa->module);
    return role_of_function(tracker, mfa);
}

const Role *role_of_start(RoleTracker *tracker, const TraceStart *start)
{
    if (!start->is_task)
        return role_of_work(tracker, start);
    const Role *task = keep_name(tracker, "Elixir.Task");
    bool has_work = !etf_atom_is(start->mfa.module, "Elixir.Task.Supervised");
    const Role *work = has_work ? role_of_work(tracker, start) : NULL;
    return work ? join(tracker, task, work) : task;
}

/* The driver of a port that runs a program is its command line, whose arguments vary. */
const Role *role_of_driver(RoleTracker *tracker, EtfTerm driver)
{
    TEXT_ON_STACK(name, KEY_SIZE);
    trace_add_chardata(&name, driver);
    text_string(&name);
    name.data[strcspn(name.data, " ")] = '\0';
    return *name.data ? keep_name(tracker, name.data) : NULL;
}

Key role_key_of_name(RoleTracker *tracker, const char *name)
{
    return (Key){ keep_name(tracker, name), .is_atom = true };
}

/* Pids and references do, and so does a text with a peer's address, as in "10.0.0.7:39176". */
static bool differs_between_runs(const EtfToken *leaf)
{
    if (leaf->kind != ETF_BINARY && leaf->kind != ETF_BYTE_LIST)
        return etf_is_identifier(leaf);
    g_autofree char *text = g_strndup((const char *)leaf->data.bytes, MIN(leaf->count, KEY_SIZE));
    for (const char *colon = strchr(text, ':'); colon; colon = strchr(colon + 1, ':')) {
        bool follows_address = colon > text && (colon[-1] == ']' || g_ascii_isdigit(colon[-1]));
        if (follows_address && strspn(colon + 1, "0123456789") >= SHORTEST_PEER_PORT)
            return true;
    }
    return false;
}

static const Role *keep_term(RoleTracker *tracker, EtfTerm term, size_t size,
                             bool (*is_hidden)(const EtfToken *leaf))
{
    const EtfSyntax *const syntaxes[] = { etf_plain_style.syntax, &etf_erlang, &etf_elixir };
    char spellings[G_N_ELEMENTS(syntaxes)][LABEL_SIZE + TEXT_RESERVE];
    for (size_t i = 0; i < G_N_ELEMENTS(syntaxes); i++) {
        Text text = { spellings[i], .room = size };
        etf_print(&text, term, &(EtfStyle){ .syntax = syntaxes[i], .is_hidden = is_hidden });
        text_string(&text);
    }
    return keep_role(tracker, (Role){ spellings[0], spellings[1], spellings[2], false });
}

static Key key_of(RoleTracker *tracker, EtfTerm term, bool is_whole)
{
    EtfToken token;
    g_autoptr(GByteArray) hidden = secrets_hide_in_term(tracker->secrets, term);
    if (hidden)
        term = (EtfTerm){ hidden->data, hidden->data + hidden->len };
    if (!etf_peek(term, &token) || etf_is_atom(term, "undefined") ||
        (!is_whole && differs_between_runs(&token)))
        return (Key){ 0 };
    if (token.kind == ETF_ATOM)
        return (Key){ keep_atom(tracker, token.atom), .is_atom = true };
    return (Key){ is_whole ? keep_term(tracker, term, LABEL_SIZE, NULL)
                           : keep_term(tracker, term, KEY_SIZE, differs_between_runs),
                  .gist = role_gist_of(tracker, term) };
}

Key role_key_of_term(RoleTracker *tracker, EtfTerm term)
{
    return key_of(tracker, term, false);
}

Key role_key_of_label(RoleTracker *tracker, EtfTerm label)
{
    return key_of(tracker, label, true);
}

const Role *role_compose(RoleTracker *tracker, const Actor *actor)
{
    const Role *code = actor->code, *key = actor->key.words;
    if (!key)
        return code || !actor->label ? code : actor->label->kind;
    if (actor->key_source == KEY_GUESSED_NAME)
        return keep_role(tracker, (Role){ key->text, key->in_erlang, key->in_elixir, true });
    if (actor->key_source >= KEY_LABEL || !code)
        return key;
    /* The child `channel` that runs rabbit_channel is best known by the latter. */
    if (actor->key.is_atom)
        return actor->key_source == KEY_CHILD_ID && strstr(code->text, key->text) ? code : key;
    /* A key such as 42 means little by itself, and one such as {ranch_acceptor, 1} says it all. */
    return strstr(key->in_elixir, code->in_elixir) ? key : join(tracker, code, key);
}
