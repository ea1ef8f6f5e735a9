/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "etf/embedded.h"

#include "etf/term.h"

#include <glib.h>

/* Each attempt to inflate costs at least this many bytes of the budget, so that the budget also
 * limits the number of attempts. */
#define LEAST_CHARGE 4096

static bool is_one_term(EtfTerm term)
{
    EtfReader reader = etf_reader(term);
    return term.start && etf_skip_until(&reader, 0) && reader.at == term.end;
}

EtfEmbedded etf_open_embedded(EtfReader *reader, const EtfToken *token, size_t *budget,
                              EtfEnvelope *envelope)
{
    if (token->kind != ETF_BINARY || token->count < 2 || token->data.bytes[0] != ETF_VERSION ||
        token->data.last_bits != 8 || reader->status != ETF_OK ||
        (token->data.bytes[1] == TAG_COMPRESSED && *budget == 0))
        return EMBEDDED_NONE;
    etf_envelope_open(envelope, token->data.bytes, token->count, *budget);
    if (envelope->inflated)
        *budget -= MIN(*budget, MAX(etf_size(envelope->term), LEAST_CHARGE));
    if (envelope->status != ETF_OK || !is_one_term(envelope->term)) {
        etf_envelope_clear(envelope);
        return EMBEDDED_NONE;
    }
    if (envelope->inflated)
        return EMBEDDED_INFLATED;
    /* The term ends where the binary does, so the reader comes out at the right place. */
    reader->at = envelope->term.start;
    reader->terms_owed++;
    return EMBEDDED_ENTERED;
}

static bool search(EtfTerm term, EtfVisit *visit, void *data, size_t budget)
{
    GQueue waiting = G_QUEUE_INIT;
    EtfEnvelope inner, *current = NULL;
    bool found = false;
    do {
        EtfReader reader = etf_reader(current ? current->term : term);
        EtfToken token;
        while (!found && etf_next(&reader, &token)) {
            found = visit(data, &token, reader.end);
            if (token.kind == ETF_BINARY &&
                etf_open_embedded(&reader, &token, &budget, &inner) == EMBEDDED_INFLATED)
                g_queue_push_tail(&waiting, g_memdup2(&inner, sizeof inner));
        }
        found = found || (etf_cut_token(&reader, &token) && visit(data, &token, reader.end));
        if (current)
            etf_envelope_clear(current);
        g_free(current);
    } while ((current = g_queue_pop_head(&waiting)));
    return found;
}

bool etf_search(EtfTerm term, EtfVisit *visit, void *data)
{
    return search(term, visit, data, ETF_EMBEDDED_BUDGET);
}

static bool add_inflation(void *sum, const EtfToken *token, const uint8_t *end G_GNUC_UNUSED)
{
    if (token->kind == ETF_BINARY)
        *(uint64_t *)sum += etf_envelope_inflation(token->data.bytes, token->count);
    return false;
}

uint64_t etf_embedded_inflation(EtfTerm term, bool looks_inside)
{
    uint64_t sum = 0;
    search(term, add_inflation, &sum, looks_inside ? ETF_EMBEDDED_BUDGET : 0);
    return MIN(sum, ETF_EMBEDDED_BUDGET);
}
