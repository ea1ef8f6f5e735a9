/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "live/stream/secrets.h"

#include "etf/bytes.h"
#include "etf/term.h"
#include "etf/writer.h"

#define PEM_MARK "PRIVATE KEY-----"
#define SECRET_MARK "$erltrace_secret"

enum {
    UNKNOWN,
    ORDINARY,
    KEEPER,
};

static const char *const key_types[] = {
    "RSAPrivateKey",           "DSAPrivateKey",    "ECPrivateKey", "PrivateKeyInfo",
    "EncryptedPrivateKeyInfo", "OneAsymmetricKey", "ed_pri",       NULL,
};

void secrets_clear(Secrets *secrets)
{
    table_clear(&secrets->processes);
}

void secrets_note_keepers(Secrets *secrets, EtfTerm pids, EtfTerm net_kernel)
{
    EtfElements keepers = etf_elements(pids);
    for (EtfTerm pid; etf_next_element(&keepers, &pid);)
        table_set(&secrets->processes, term_key(pid), KEEPER);
    secrets->net_kernel = term_key(net_kernel);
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

static bool begets_keeper(const Secrets *secrets, const TraceEvent *birth)
{
    uint64_t parent = term_key(birth->from);
    return is_for_tls(birth->elements[ELEMENT_MFA]) ||
           (term_is_local(birth->from, birth->elements[ELEMENT_WHO]) &&
            (parent == secrets->net_kernel || table_get(&secrets->processes, parent) == KEEPER));
}

bool secrets_is_of_keeper(Secrets *secrets, const TraceEvent *event)
{
    if (!event->elements[ELEMENT_WHO].start)
        return false;
    uint64_t who = term_key(event->elements[ELEMENT_WHO]);
    uint32_t known = table_get(&secrets->processes, who);
    bool is_traced = trace_is_stamped(event->term);
    if (event->kind == EVENT_SPAWNED && known != KEEPER)
        known = begets_keeper(secrets, event) ? KEEPER : ORDINARY;
    else if (known == UNKNOWN)
        known = secrets->has_missed_births ? KEEPER : ORDINARY;

    /* Distribution may start during the recording. */
    EtfTerm name = event->kind == EVENT_REGISTER ? event->elements[ELEMENT_NAME] : (EtfTerm){ 0 };
    if (etf_is_atom(name, "net_kernel"))
        secrets->net_kernel = who;
    known = etf_is_atom(name, "auth") ? KEEPER : known;

    /* A process gives up its name after its exit, which must not bring it back. */
    if (event->kind != EVENT_UNREGISTER)
        table_set(&secrets->processes, who, event->kind == EVENT_EXIT ? UNKNOWN : known);
    return is_traced && (known == KEEPER ||
                         (event->kind == EVENT_SPAWN && is_for_tls(event->elements[ELEMENT_MFA])));
}

static bool remove_key(void *unused G_GNUC_UNUSED, GByteArray *out, EtfTerm term)
{
    EtfToken token;
    if (!etf_peek(term, &token))
        return false;
    if (token.kind == ETF_TUPLE && token.count > 1 && etf_leads_with_one_of(term, key_types)) {
        etf_write_tuple(out, 2);
        etf_write_term(out, term_alone((EtfTerm){ token.end, term.end }));
    } else if ((token.kind != ETF_BINARY && token.kind != ETF_BYTE_LIST) ||
               !bytes_contain(token.data.bytes, token.count, PEM_MARK, strlen(PEM_MARK))) {
        return false;
    }
    etf_write_name(out, SECRET_MARK);
    return true;
}

bool secrets_remove_keys(GByteArray *out, EtfTerm term)
{
    bool may_have_key = term_holds(term, PEM_MARK);
    for (const char *const *type = key_types; *type && !may_have_key; type++)
        may_have_key = term_holds(term, *type);
    if (may_have_key)
        term_rewrite(out, term, remove_key, NULL);
    return may_have_key;
}
