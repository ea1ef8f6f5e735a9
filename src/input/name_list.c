/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "input/name_list.h"

#include "etf/term.h"
#include "etf/writer.h"
#include "event/coverage/loss.h"
#include "event/event.h"
#include "input/ttb_info.h"

typedef struct {
    TraceSource base;
    TraceFile *file;
    GByteArray *record;
    /* Maps each encoded name to its encoded pid, since inviso may end a name without saying whose
     * it was. */
    GHashTable *owners;
    bool finished;
} Names;

/* Makes a name record. Returns false if the entry is of no use: it is not about a pid or port, or
 * gives an initial call that most processes share, such as proc_lib:init_p or erlang:apply. */
static bool write_name(Names *names, EtfTerm process, EtfTerm name, EtfTerm time)
{
    TraceMfa mfa;
    bool says_nothing = trace_mfa_parse(&mfa, name) &&
                        (etf_atom_is(mfa.function, "init_p") || etf_atom_is(mfa.function, "apply"));
    if (says_nothing || !(etf_is(process, ETF_PID) || etf_is(process, ETF_PORT)))
        return false;
    trace_record_begin(names->record);
    etf_write_tuple(names->record, time.start ? 4 : 3);
    etf_write_name(names->record, "name");
    etf_write_term(names->record, process);
    etf_write_term(names->record, name);
    etf_write_term(names->record, time);
    return true;
}

/* {pid, {Pid, Name}} */
static bool convert_ttb(Names *names, EtfTerm term)
{
    EtfTerm entry[2], pair[2];
    return etf_tuple(term, entry, 2) && etf_is_atom(entry[0], "pid") &&
           etf_tuple(entry[1], pair, 2) && write_name(names, pair[0], pair[1], (EtfTerm){ 0 });
}

/* {Pid, Name, alias, Time} or {Pid | undefined, Name, unalias, Time} */
static bool convert_inviso(Names *names, EtfTerm term)
{
    static const uint8_t nil[] = { TAG_NIL_EXT };
    EtfTerm entry[4];
    if (!etf_tuple(term, entry, 4))
        return false;
    g_autoptr(GBytes) name = g_bytes_new(entry[1].start, etf_size(entry[1]));
    if (etf_is_atom(entry[2], "alias")) {
        g_hash_table_insert(names->owners, g_bytes_ref(name),
                            g_bytes_new(entry[0].start, etf_size(entry[0])));
        return write_name(names, entry[0], entry[1], entry[3]);
    }
    GBytes *owner = g_hash_table_lookup(names->owners, name);
    if (owner && etf_is_atom(entry[0], "undefined")) {
        entry[0].start = g_bytes_get_data(owner, NULL);
        entry[0].end = entry[0].start + g_bytes_get_size(owner);
    }
    return etf_is_atom(entry[2], "unalias") && etf_is(entry[1], ETF_ATOM) &&
           write_name(names, entry[0], (EtfTerm){ nil, nil + 1 }, entry[3]);
}

static bool is_malformed(EtfTerm term)
{
    EtfReader reader = etf_reader(term);
    return !etf_skip_until(&reader, 0);
}

static void give_damage(TraceFrame *frame, const uint8_t *bytes, size_t size)
{
    frame->kind = FRAME_DAMAGED;
    frame->last_element = NULL;
    frame->span = frame->size = MIN(size, TRACE_KEPT_SIZE);
    frame->bytes = bytes;
}

/* A malformed entry is given as a damaged frame, so that it gets reported. ttb's framing allows no
 * recovery, so where that is damaged, the list ends with such a frame. */
static bool next_of_ttb(Names *names, TraceFrame *frame)
{
    TraceWindow *window = trace_file_window(names->file);
    for (;;) {
        frame->offset = window->offset;
        EtfTerm term = trace_next_ttb_term(window);
        if (!term.start)
            break;
        if (is_malformed(term)) {
            give_damage(frame, term.start, etf_size(term));
            return true;
        }
        if (convert_ttb(names, term)) {
            trace_record_finish(names->record, frame);
            return true;
        }
    }
    size_t size = trace_window_fill(window, TRACE_KEPT_SIZE);
    give_damage(frame, trace_window_bytes(window), size);
    names->finished = true;
    return frame->size > 0;
}

static bool next_of_inviso(Names *names, TraceFrame *frame)
{
    while (trace_file_next(names->file, frame)) {
        if (trace_frame_loss_kind(frame) != LOSS_NONE)
            return true;
        if (frame->size > TRACE_HEADER_SIZE &&
            convert_inviso(names, (EtfTerm){ frame->bytes + TRACE_HEADER_SIZE + 1,
                                             frame->bytes + frame->size })) {
            trace_record_finish(names->record, frame);
            return true;
        }
    }
    return false;
}

static bool next_name(TraceSource *source, TraceFrame *frame, GError **error)
{
    Names *names = (Names *)source;
    frame->path = source->path;
    if (!names->finished && trace_file_open(names->file, error) &&
        (names->file->kind == FILE_TTB_INFO ? next_of_ttb : next_of_inviso)(names, frame))
        return true;
    names->finished = true;
    trace_file_close(names->file, error);
    return false;
}

static void free_names(TraceSource *source)
{
    Names *names = (Names *)source;
    g_byte_array_unref(names->record);
    g_hash_table_unref(names->owners);
    g_free(names);
}

TraceSource *trace_names_source(TraceFile *file)
{
    Names *names = g_new(Names, 1);
    *names = (Names){
        .base = { next_name, free_names, .path = file->path, .only_names = true },
        .file = file,
        .record = g_byte_array_new(),
        .owners = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref,
                                        (GDestroyNotify)g_bytes_unref),
    };
    return &names->base;
}
