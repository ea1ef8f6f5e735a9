/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "event/facts.h"

#include "etf/term.h"

#include <glib.h>

TraceFacts trace_facts_parse(EtfTerm list)
{
    TraceFacts facts = { 0 };
    const struct {
        const char *key;
        EtfTerm *value;
    } places[] = {
        { "name", &facts.name },         { "label", &facts.label },
        { "keys", &facts.keys },         { "initial_call", &facts.initial_call },
        { "running", &facts.running },   { "supervisor", &facts.supervisor },
        { "child_id", &facts.child_id }, { "parent", &facts.parent },
        { "links", &facts.links },       { "queue_length", &facts.queue_length },
        { "driver", &facts.driver },
    };
    EtfElements elements = etf_elements(list);
    EtfToken key;
    for (EtfTerm element, pair[2]; etf_next_element(&elements, &element);) {
        if (!etf_tuple(element, pair, 2) || !etf_match(pair[0], ETF_ATOM, &key))
            continue;
        for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
            if (etf_atom_is(key.atom, places[i].key))
                *places[i].value = pair[1];
        }
    }
    return facts;
}
