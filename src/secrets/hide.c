/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "secrets/hide.h"

#include "etf/term.h"
#include "etf/writer.h"
#include "secrets/find.h"

/* Takes over `found`. */
static GByteArray *write_without(EtfTerm term, GArray *found)
{
    if (!found)
        return NULL;
    GByteArray *out = g_byte_array_sized_new((guint)etf_size(term));
    for (guint i = 0; i < found->len; i++) {
        const Secret *secret = &g_array_index(found, Secret, i);
        guint size = (guint)(secret->end - secret->start);
        etf_write_term(out, (EtfTerm){ term.start, secret->start });
        if (secret->is_term) {
            etf_write_name(out, SECRET_MARK);
        } else {
            g_byte_array_set_size(out, out->len + size);
            memset(out->data + out->len - size, '*', size);
        }
        term.start = secret->end;
    }
    etf_write_term(out, term);
    g_array_unref(found);
    return out;
}

GByteArray *secrets_hide(const Secrets *secrets, const TraceEvent *event,
                         const TraceMessage *message)
{
    return write_without(event->term, secrets_find(secrets, event, message));
}

GByteArray *secrets_hide_in_term(const Secrets *secrets, EtfTerm term)
{
    term = etf_alone(term);
    return write_without(term, secrets_find_in_term(secrets, term));
}
