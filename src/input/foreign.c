/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "input/foreign.h"

#include "etf/term.h"
#include "framing/record_names.h"

#include <glib.h>

#define REACH 3000

/* A disk_log has a header of eight bytes, and before each term its size and a mark. */
#define DISK_LOG_MAGIC "\1\2\3\4"
#define DISK_LOG_FIRST_TERM 16

#define RECORD_INSTEAD "record with dbg:tracer(port, dbg:trace_port(file, \"app.trace\"))"
#define CONVERT_IT "The manual's page on recording has a command that converts it"

static bool is_disk_log(const uint8_t *bytes, size_t size)
{
    return size > DISK_LOG_FIRST_TERM && memcmp(bytes, DISK_LOG_MAGIC, 4) == 0 &&
           memcmp(bytes + DISK_LOG_FIRST_TERM - 4, "bWLA", 4) == 0;
}

/* ets:tab2file writes a disk_log whose first term is a tuple of {Key, Value} about the table. */
static bool is_table_dump(const uint8_t *bytes, size_t size)
{
    EtfTerm header[32];
    EtfAtom key;
    size_t count =
        is_disk_log(bytes, size)
            ? etf_tuple_elements((EtfTerm){ bytes + DISK_LOG_FIRST_TERM + 1, bytes + size }, header,
                                 G_N_ELEMENTS(header))
            : 0;
    for (size_t i = 0; i < count; i++) {
        if (etf_leading_atom(header[i], &key) && etf_atom_is(key, "keypos"))
            return true;
    }
    return false;
}

/* In a trace that has lost its first header, a header follows the first term, and not a term. */
static bool is_bare_terms(const uint8_t *bytes, size_t size)
{
    EtfTerm term = { bytes + 1, bytes + size };
    EtfAtom first;
    if (bytes[0] != ETF_VERSION || !etf_is(term, ETF_TUPLE) || !etf_leading_atom(term, &first) ||
        !trace_is_record_name(first))
        return false;
    EtfReader reader = etf_reader(term);
    return etf_skip_until(&reader, 0) && (reader.at == reader.end || *reader.at == ETF_VERSION);
}

/* Each event that dbg prints starts a line, after a shell's prompt at most, with its process in
 * parentheses. */
static bool is_printed_text(const uint8_t *bytes, size_t size)
{
    if (memchr(bytes, 0, size))
        return false;
    g_autofree char *text = g_strndup((const char *)bytes, size);
    return g_regex_match_simple("(^|> |\\A\xEF\xBB\xBF)\\((#PID|#Port)?<[0-9.]+>\\) \\S", text,
                                G_REGEX_RAW | G_REGEX_MULTILINE, 0);
}

const char *trace_foreign_format(TraceWindow *window)
{
    static const struct {
        bool (*fits)(const uint8_t *bytes, size_t size);
        const char *advice;
    } formats[] = {
        { is_table_dump, "this is a dump of an ETS table, as Erlang Doctor writes, and not a trace "
                         "file. Load it with Erlang Doctor's tr:load/1, or " RECORD_INSTEAD },
        { is_disk_log, "this is a disk_log, and not a trace file. " CONVERT_IT },
        { is_bare_terms, "these are bare terms from term_to_binary, without the headers of a "
                         "trace file. " CONVERT_IT },
        { is_printed_text, "this is the text that dbg prints, which lacks nodes and whole terms. "
                           "To get a trace file, " RECORD_INSTEAD },
    };
    size_t size = MIN(trace_window_fill(window, REACH), REACH);
    for (size_t i = 0; size > 0 && i < G_N_ELEMENTS(formats); i++) {
        if (formats[i].fits(trace_window_bytes(window), size))
            return formats[i].advice;
    }
    return NULL;
}
