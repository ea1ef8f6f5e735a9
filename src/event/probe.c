/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "event/probe.h"

EtfTerm trace_probe_detail(const TraceEvent *event, const char *key)
{
    return etf_lookup(event->elements[ELEMENT_DETAILS], key);
}

int64_t trace_probe_number(const TraceEvent *event, const char *key)
{
    EtfToken number;
    return etf_match(trace_probe_detail(event, key), ETF_INTEGER, &number) && number.integer >= 0
               ? number.integer
               : -1;
}
