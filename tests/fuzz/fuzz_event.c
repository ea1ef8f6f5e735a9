/* Records, events, message protocols, summaries and secrets, on the bytes of one frame.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "support.h"

#include "event/record.h"
#include "event/spelling.h"
#include "report/lines/summary.h"
#include "report/mentions.h"
#include "secrets/hide.h"

static bool check_mention(void *data G_GNUC_UNUSED, const char *spelling)
{
    REQUIRE(g_utf8_validate(spelling, -1, NULL));
    return false;
}

/* Hiding leaves a sound term sound. */
static void check_hiding(const TraceRecord *record, const TraceMessage *message)
{
    g_autoptr(Secrets) secrets = secrets_new();
    secrets_learn(secrets, &record->event, message);
    g_autoptr(GByteArray) hidden = secrets_hide(secrets, &record->event, message);
    if (!hidden || !trace_record_is_sound(record))
        return;
    EtfReader reader = etf_reader((EtfTerm){ hidden->data, hidden->data + hidden->len });
    REQUIRE(etf_skip_until(&reader, 0) && reader.at == reader.end);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    TraceRecord record;
    TraceMessage message;
    TEXT_ON_STACK(line, 300);
    trace_record_decode(&record, bytes, size);
    const TraceEvent *event = &record.event;
    for (size_t role = 0; role < ELEMENT_COUNT; role++) {
        EtfTerm part = event->elements[role];
        REQUIRE(!part.start || (event->term.start <= part.start && part.start <= part.end &&
                                part.end <= event->term.end));
    }
    REQUIRE(event->time.ns >= 0);

    EtfStyle style = { .syntax = &etf_erlang, .local_node = trace_event_node(event) };
    trace_message_parse(&message, event->elements[ELEMENT_MESSAGE]);
    trace_add_summary(&line, event, &message, &style);
    trace_add_party(&line, event->to);
    require_harmless(&line);
    REQUIRE(!mentions_of_record(&record, check_mention, NULL));
    check_hiding(&record, &message);
    trace_record_clear(&record);
    return 0;
}
