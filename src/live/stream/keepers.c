/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "live/stream/keepers.h"

#include "etf/term.h"

enum {
    UNKNOWN,
    ORDINARY,
    KEEPER,
};

void keepers_clear(Keepers *keepers)
{
    table_clear(&keepers->processes);
}

void keepers_note(Keepers *keepers, EtfTerm pids, EtfTerm net_kernel)
{
    EtfElements elements = etf_elements(pids);
    for (EtfTerm pid; etf_next_element(&elements, &pid);)
        table_set(&keepers->processes, term_key(pid), KEEPER);
    keepers->net_kernel = term_key(net_kernel);
}

static bool has_atom(EtfTerm list, const char *const *names)
{
    EtfElements elements = etf_elements(list);
    for (EtfTerm element; etf_next_element(&elements, &element);) {
        if (etf_is(element, ETF_ATOM) && etf_leads_with_one_of(element, names))
            return true;
    }
    return false;
}

/* The function is proc_lib:init_p(Parent, Ancestors, Module, Name, Arguments). Before OTP 25, the
 * process that encrypts is started by whoever connects. */
static bool is_for_tls(EtfTerm function)
{
    TraceMfa mfa;
    EtfTerm arguments[5];
    return trace_mfa_parse(&mfa, function) && etf_atom_is(mfa.module, "proc_lib") &&
           etf_list_elements(mfa.arguments, arguments, 5) == 5 &&
           (has_atom(arguments[1], (const char *[]){ "ssl_sup", "ssl_dist_sup", NULL }) ||
            has_atom(arguments[4], (const char *[]){ "tls_sender", NULL }));
}

static bool begets_keeper(const Keepers *keepers, const TraceEvent *birth)
{
    uint64_t parent = term_key(birth->from);
    return is_for_tls(birth->elements[ELEMENT_MFA]) ||
           (term_is_local(birth->from, birth->elements[ELEMENT_WHO]) &&
            (parent == keepers->net_kernel || table_get(&keepers->processes, parent) == KEEPER));
}

bool keepers_have(Keepers *keepers, const TraceEvent *event)
{
    if (!event->elements[ELEMENT_WHO].start)
        return false;
    uint64_t who = term_key(event->elements[ELEMENT_WHO]);
    uint32_t known = table_get(&keepers->processes, who);
    bool is_traced = trace_is_stamped(event->term);
    if (event->kind == EVENT_SPAWNED && known != KEEPER)
        known = begets_keeper(keepers, event) ? KEEPER : ORDINARY;
    else if (known == UNKNOWN)
        known = keepers->has_missed_births ? KEEPER : ORDINARY;

    /* Distribution may start during the recording. */
    EtfTerm name = event->kind == EVENT_REGISTER ? event->elements[ELEMENT_NAME] : (EtfTerm){ 0 };
    if (etf_is_atom(name, "net_kernel"))
        keepers->net_kernel = who;
    known = etf_is_atom(name, "auth") ? KEEPER : known;

    /* A process gives up its name after its exit, which must not bring it back. */
    if (event->kind != EVENT_UNREGISTER)
        table_set(&keepers->processes, who, event->kind == EVENT_EXIT ? UNKNOWN : known);
    return is_traced && (known == KEEPER ||
                         (event->kind == EVENT_SPAWN && is_for_tls(event->elements[ELEMENT_MFA])));
}
