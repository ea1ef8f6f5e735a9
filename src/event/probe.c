/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "event/probe.h"

EtfTerm trace_probe_detail(const TraceEvent *event, const char *key)
{
    EtfTerm details[PROBE_MOST_DETAILS], pair[2];
    for (size_t left = etf_list_elements(event->roles[ROLE_DETAILS], details, PROBE_MOST_DETAILS);
         left-- > 0;) {
        if (etf_tuple(details[left], pair, 2) && etf_is_atom(pair[0], key))
            return pair[1];
    }
    return (EtfTerm){ 0 };
}

int64_t trace_probe_number(const TraceEvent *event, const char *key)
{
    EtfToken number;
    return etf_match(trace_probe_detail(event, key), ETF_INTEGER, &number) && number.integer >= 0
               ? number.integer
               : -1;
}
