/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "input/split.h"

#include "event/coverage/loss.h"
#include "platform/platform.h"
#include "syntax/escape.h"

#include <errno.h>
#include <stdio.h>

typedef struct {
    TraceSource base;
    char *node; /* NULL if the whole source names none */
    FILE *file;
    GByteArray *record;
    uint64_t losses_marked; /* how many of the splitter's `losses` it has a record for */
} Part;

typedef struct {
    const TraceSource *source;
    GPtrArray *parts;
    GHashTable *by_node;
    Part *current;      /* takes the records that name no node */
    bool is_attributed; /* the frame before has said whose the next loss is */
    uint64_t losses;    /* so far, of those that could be any node's */
} Splitter;

static bool fail(GError **error)
{
    g_set_error(error, TRACE_ERROR, 0,
                "cannot use a temporary file in %s: %s; TMPDIR chooses another folder",
                g_get_tmp_dir(), g_strerror(errno));
    return false;
}

static bool next_of_part(TraceSource *source, TraceFrame *frame, GError **error)
{
    Part *part = (Part *)source;
    uint64_t place[2]; /* the offset in the original, and the size */
    if (fread(place, sizeof place, 1, part->file) != 1)
        return ferror(part->file) ? fail(error) : false;
    g_byte_array_set_size(part->record, (guint)place[1]);
    if (fread(part->record->data, part->record->len, 1, part->file) != 1)
        return fail(error);
    *frame = (TraceFrame){ .kind = FRAME_WHOLE,
                           .offset = place[0],
                           .span = place[1],
                           .bytes = part->record->data,
                           .size = part->record->len,
                           .path = source->path };
    return true;
}

static bool write_frame(Part *part, const TraceFrame *frame, GError **error)
{
    const uint64_t place[2] = { frame->offset, frame->size };
    return (fwrite(place, sizeof place, 1, part->file) == 1 &&
            fwrite(frame->bytes, frame->size, 1, part->file) == 1) ||
           fail(error);
}

static void free_part(TraceSource *source)
{
    Part *part = (Part *)source;
    fclose(part->file);
    g_byte_array_unref(part->record);
    g_free(part->node);
    g_free(part);
}

static Part *part_of(Splitter *splitter, const char *node, GError **error)
{
    Part *part = g_hash_table_lookup(splitter->by_node, node ? node : "");
    if (part)
        return part;
    FILE *file = platform_open_nameless_stream(error);
    if (!file)
        return NULL;
    part = g_new(Part, 1);
    *part = (Part){ { next_of_part, free_part, .path = splitter->source->path, .only_names = true },
                    g_strdup(node),
                    file,
                    g_byte_array_new(),
                    splitter->losses };
    part->base.node = part->node;
    g_ptr_array_add(splitter->parts, part);
    g_hash_table_insert(splitter->by_node, node ? part->node : (char *)"", part);
    return part;
}

static bool choose_part(Splitter *splitter, EtfAtom node, GError **error)
{
    TEXT_ON_STACK(name, ETF_NAME_SIZE);
    if (node.bytes) {
        etf_add_name(&name, node);
        splitter->current = part_of(splitter, text_string(&name), error);
    } else if (!splitter->current) {
        splitter->current = part_of(splitter, splitter->source->node, error);
    }
    return splitter->current != NULL;
}

/* A loss that could be any node's goes into one part, so each of the others needs a mark at the
 * same place among its own events. */
static bool mark_losses(Splitter *splitter, const TraceFrame *frame, TraceTime time, GError **error)
{
    Part *part = splitter->current;
    TraceFrame mark = *frame;
    if (part->losses_marked == splitter->losses)
        return true;
    part->losses_marked = splitter->losses;
    trace_write_lost_until(part->record, time, &mark);
    return write_frame(part, &mark, error);
}

static bool split_frame(Splitter *splitter, const TraceFrame *frame, const TraceRecord *record,
                        GError **error)
{
    TraceLoss loss = trace_record_loss(record);
    EtfAtom node = loss.kind == LOSS_ATTRIBUTION ? loss.node : trace_event_node(&record->event);
    if (!choose_part(splitter, node, error))
        return false;
    Part *part = splitter->current;
    if (loss.kind == LOSS_CERTAIN && !splitter->is_attributed)
        part->losses_marked = ++splitter->losses;
    splitter->is_attributed = loss.kind == LOSS_ATTRIBUTION;
    if (loss.kind == LOSS_NONE && !mark_losses(splitter, frame, record->event.time, error))
        return false;
    if (part->base.only_names && record->event.time.clock != CLOCK_NONE) {
        part->base.first_time = record->event.time;
        part->base.only_names = false;
    }
    return write_frame(part, frame, error);
}

bool trace_split(TraceSource *source, GPtrArray *parts, GError **error)
{
    g_autoptr(GHashTable) by_node = g_hash_table_new(g_str_hash, g_str_equal);
    Splitter splitter = { source, parts, .by_node = by_node };
    guint first = parts->len;
    GError *failure = NULL;
    for (TraceFrame frame; !failure && source->next(source, &frame, &failure);) {
        TraceRecord record;
        trace_record_decode(&record, frame.bytes, frame.size);
        split_frame(&splitter, &frame, &record, &failure);
        trace_record_clear(&record);
    }
    for (guint i = first; i < parts->len && !failure; i++) {
        if (fseek(((Part *)parts->pdata[i])->file, 0, SEEK_SET) != 0)
            fail(&failure);
    }
    if (failure)
        g_propagate_error(error, failure);
    return !failure;
}
