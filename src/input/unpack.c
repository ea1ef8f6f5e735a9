/* The bytes go through a decompressor for each layer of compression, and then through libarchive.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "input/unpack.h"

#include "framing/frame.h"
#include "input/codecs.h"
#include "input/zip_end.h"

#include <archive.h>
#include <archive_entry.h>
#include <glib.h>
#include <string.h>

/* A file may be compressed this many times over. */
#define MOST_LAYERS 8

#define DAMAGED "the packed data is cut short or corrupt"

typedef struct {
    Unpacker *unpacker;
    Decompressor *decompressor;
    TraceWindow bytes; /* what comes out of that */
} Layer;

struct Unpacker {
    TraceInflation *inflation;
    double weight;
    TraceWindow file;
    Layer layers[MOST_LAYERS]; /* the outermost comes first */
    size_t depth;              /* the number of layers */
    TraceWindow *bytes;        /* the innermost layer's window, or else the file's */

    struct archive *archive;     /* NULL if those bytes start as a trace does */
    struct archive_entry *entry; /* the header that was read last; NULL past the last */
    uint64_t entries;            /* the number of headers that were read */
    GByteArray *tail;            /* the last of the bytes that libarchive was given */
    bool entry_is_new;           /* unpacker_next_member has not given it yet */
    bool entry_ended;
    const uint8_t *block; /* what is left of the block that libarchive gave last */
    size_t block_size;
    uint64_t hole_size; /* zeros before that block, which a sparse member leaves out */
    uint64_t position;  /* in the member, of the end of that block */
    char *cause;
    bool ends_early;
};

/* Returns false if these unpacked bytes exceed the limit. Only the bytes of the file that have been
 * used count for it, and not those that were read ahead. */
static bool charge(Unpacker *unpacker, uint64_t size)
{
    uint64_t used = unpacker->depth == 0 && unpacker->archive
                        ? (uint64_t)archive_filter_bytes(unpacker->archive, 0)
                        : unpacker->file.offset;
    unpacker->inflation->packed = (uint64_t)((double)used * unpacker->weight);
    return trace_inflation_add(unpacker->inflation, size);
}

static size_t read_layer(void *data, uint8_t *into, size_t least, size_t most)
{
    Layer *layer = data;
    size_t size = decompressor_read(layer->decompressor, into, least, most);
    return charge(layer->unpacker, size) ? size : 0;
}

static int format_of(const Unpacker *unpacker)
{
    return unpacker->archive ? archive_format(unpacker->archive) & ARCHIVE_FORMAT_BASE_MASK : 0;
}

static la_ssize_t supply_archive(struct archive *archive G_GNUC_UNUSED, void *data,
                                 const void **block)
{
    Unpacker *unpacker = data;
    TraceWindow *bytes = unpacker->bytes;
    size_t size = trace_window_fill(bytes, 1);
    *block = trace_window_bytes(bytes);
    if (size > 0)
        zip_end_keep(unpacker->tail, *block, size);
    trace_window_consume(bytes, size);
    return (la_ssize_t)size;
}

static void note_fault(Unpacker *unpacker, const char *words, const char *detail, bool ends_early)
{
    g_autofree char *line = g_strchomp(g_strdup(detail ? detail : "it ends too soon"));
    g_free(unpacker->cause);
    unpacker->cause = g_strdup_printf("%s (%s)", words, line);
    unpacker->ends_early = ends_early;
}

static void note_status(Unpacker *unpacker, int status)
{
    if (status != ARCHIVE_OK && status != ARCHIVE_EOF && !unpacker->ends_early)
        note_fault(unpacker, DAMAGED, archive_error_string(unpacker->archive),
                   status != ARCHIVE_WARN);
}

/* A zip member that fails before its first byte may be sound, and only beyond libarchive. That
 * refuses encryption and some methods. Where the size follows the data, version 3.6 also takes
 * methods such as bzip2 and LZMA for cut, though it has bytes left. */
static void note_unreadable(Unpacker *unpacker, int status)
{
    struct archive *archive = unpacker->archive;
    const char *detail = archive_error_string(archive);
    if (status == ARCHIVE_FAILED)
        note_fault(unpacker, "libarchive cannot read this kind of member, so unzip it first",
                   detail, true);
    else if (status == ARCHIVE_FATAL && detail && g_str_has_prefix(detail, "Truncated") &&
             !g_str_has_prefix(detail, "Truncated ZIP") &&
             (uint64_t)archive_filter_bytes(archive, 0) < unpacker->bytes->offset)
        note_fault(unpacker,
                   "libarchive cannot read this compression where the size follows the data, so "
                   "unzip it first",
                   archive_format_name(archive), true);
}

/* libarchive takes an archive for whole if it ends between two members. Once it has found no
 * further member, this says what the archive lacks, or gives NULL. */
static const char *missing_end(Unpacker *unpacker)
{
    struct archive *archive = unpacker->archive;
    if (format_of(unpacker) == ARCHIVE_FORMAT_TAR &&
        archive_filter_bytes(archive, 0) == archive_read_header_position(archive))
        return "it lacks its closing blocks";
    if (format_of(unpacker) != ARCHIVE_FORMAT_ZIP)
        return NULL;
    for (const void *block; supply_archive(archive, unpacker, &block) > 0;)
        continue;
    return zip_end_fault(unpacker->tail, unpacker->entries);
}

static void read_header(Unpacker *unpacker)
{
    int status = archive_read_next_header(unpacker->archive, &unpacker->entry);
    /* A warning here is about such things as the encoding of the name, and costs no data. */
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN) {
        note_status(unpacker, status);
        unpacker->entry = NULL;
    }
    const char *lack = status == ARCHIVE_EOF ? missing_end(unpacker) : NULL;
    if (lack)
        note_fault(unpacker, DAMAGED, lack, true);
    unpacker->entries += unpacker->entry != NULL;
    unpacker->entry_is_new = true;
    unpacker->entry_ended = !unpacker->entry;
    unpacker->block_size = 0;
    unpacker->hole_size = 0;
    unpacker->position = 0;
}

static void open_archive(Unpacker *unpacker)
{
    static int (*const abilities[])(struct archive *) = {
        archive_read_support_format_tar,
        archive_read_support_format_zip_streamable,
        archive_read_support_format_raw,
        archive_read_support_format_empty,
    };
    unpacker->archive = archive_read_new();
    unpacker->tail = g_byte_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(abilities); i++)
        abilities[i](unpacker->archive);
    int status = archive_read_open(unpacker->archive, unpacker, NULL, supply_archive, NULL);
    note_status(unpacker, status);
    unpacker->entry_ended = true;
    if (status == ARCHIVE_OK)
        read_header(unpacker);
}

Unpacker *unpacker_new(TraceRead *read, void *stream, TraceInflation *inflation, double weight)
{
    Unpacker *unpacker = g_new(Unpacker, 1);
    *unpacker = (Unpacker){ inflation, weight, .file = { .read = read, .stream = stream },
                            .bytes = &unpacker->file };
    for (Decompressor *next;
         unpacker->depth < MOST_LAYERS && (next = decompressor_new(unpacker->bytes));) {
        Layer *layer = &unpacker->layers[unpacker->depth++];
        *layer = (Layer){ unpacker, next, { .read = read_layer, .stream = layer } };
        unpacker->bytes = &layer->bytes;
    }
    /* No packed format starts with a record's op. libarchive would take a trace that begins with
     * zero fill for an empty tar file. */
    if (trace_window_fill(unpacker->bytes, 1) > 0 &&
        *trace_window_bytes(unpacker->bytes) > TRACE_OP_DROP)
        open_archive(unpacker);
    return unpacker;
}

void unpacker_free(Unpacker *unpacker)
{
    g_clear_pointer(&unpacker->archive, archive_read_free);
    g_clear_pointer(&unpacker->tail, g_byte_array_unref);
    for (size_t i = 0; i < unpacker->depth; i++) {
        decompressor_free(unpacker->layers[i].decompressor);
        trace_window_clear(&unpacker->layers[i].bytes);
    }
    trace_window_clear(&unpacker->file);
    g_free(unpacker->cause);
    g_free(unpacker);
}

/* A zip member's last block comes together with the news that its checksum is wrong.
 * archive_read_data would drop that block, so this takes the blocks itself. */
static void read_block(Unpacker *unpacker)
{
    const void *block = NULL;
    size_t size = 0;
    la_int64_t offset = 0;
    int status = archive_read_data_block(unpacker->archive, &block, &size, &offset);
    bool is_zip = format_of(unpacker) == ARCHIVE_FORMAT_ZIP;
    if (is_zip && unpacker->position == 0)
        note_unreadable(unpacker, status);
    note_status(unpacker, status);
    unpacker->entry_ended = status != ARCHIVE_OK || !charge(unpacker, is_zip ? size : 0);
    if (!block || size == 0)
        return;
    unpacker->block = block;
    unpacker->block_size = size;
    unpacker->hole_size = MAX((uint64_t)offset, unpacker->position) - unpacker->position;
    unpacker->position += unpacker->hole_size + size;
}

size_t unpacker_read(void *data, uint8_t *into, size_t least, size_t most)
{
    Unpacker *unpacker = data;
    if (!unpacker->archive) {
        size_t size = trace_window_read(unpacker->bytes, into, least, most);
        return charge(unpacker, 0) ? size : 0;
    }
    size_t total = 0;
    while (total < least && (unpacker->block_size > 0 || !unpacker->entry_ended)) {
        if (unpacker->hole_size > 0) {
            size_t size = (size_t)MIN(unpacker->hole_size, most - total);
            if (!charge(unpacker, size))
                break;
            memset(into + total, 0, size);
            unpacker->hole_size -= size;
            total += size;
        } else if (unpacker->block_size > 0) {
            size_t size = MIN(unpacker->block_size, most - total);
            memcpy(into + total, unpacker->block, size);
            unpacker->block += size;
            unpacker->block_size -= size;
            total += size;
        } else {
            read_block(unpacker);
        }
    }
    return total;
}

UnpackFault unpacker_fault(const Unpacker *unpacker)
{
    /* A fault in a layer is the cause of any that is found in what came out of it. But layers are
     * read ahead, so it is no fault of a member that has come out whole. */
    UnpackFault outer = { 0 };
    for (size_t i = unpacker->depth; i-- > 0;) {
        UnpackFault fault = decompressor_fault(unpacker->layers[i].decompressor);
        outer = (UnpackFault){ fault.cause ? fault.cause : outer.cause,
                               fault.ends_early || outer.ends_early };
    }
    bool in_sound_member = unpacker_is_archive(unpacker) && unpacker->entry && !unpacker->cause;
    if (outer.cause && !in_sound_member)
        return (UnpackFault){ outer.cause, outer.ends_early || unpacker->ends_early };
    return (UnpackFault){ unpacker->cause, unpacker->ends_early };
}

bool unpacker_is_plain(const Unpacker *unpacker)
{
    return unpacker->depth == 0 && !unpacker->archive;
}

bool unpacker_knows(TraceWindow *window)
{
    return codec_at(window) || trace_window_has(window, 0, "PK\3\4") ||
           trace_window_has(window, 257, "ustar");
}

bool unpacker_is_archive(const Unpacker *unpacker)
{
    return format_of(unpacker) == ARCHIVE_FORMAT_TAR || format_of(unpacker) == ARCHIVE_FORMAT_ZIP;
}

/* A compressor's checksum stands after the padding that ends a tar file. */
static void read_to_end(Unpacker *unpacker)
{
    while (unpacker->depth > 0 && trace_window_fill(unpacker->bytes, 1) > 0)
        trace_window_consume(unpacker->bytes, unpacker->bytes->size);
}

bool unpacker_next_member(Unpacker *unpacker, ArchiveMember *member)
{
    while (unpacker->entry &&
           (!unpacker->entry_is_new || archive_entry_filetype(unpacker->entry) != AE_IFREG)) {
        /* libarchive may inflate a zip member to skip it. Under a further layer, that must count.
         */
        while (!unpacker->entry_ended && unpacker->depth > 0 &&
               format_of(unpacker) == ARCHIVE_FORMAT_ZIP)
            read_block(unpacker);
        if (unpacker->inflation->is_exceeded)
            return false;
        g_clear_pointer(&unpacker->cause, g_free);
        unpacker->ends_early = false;
        read_header(unpacker);
    }
    if (!unpacker->entry) {
        read_to_end(unpacker);
        return false;
    }
    const char *name = archive_entry_pathname(unpacker->entry);
    if (!name)
        name = archive_entry_pathname_utf8(unpacker->entry);
    *member = (ArchiveMember){ name ? name : "(unnamed)", archive_entry_mtime(unpacker->entry) };
    unpacker->entry_is_new = false;
    return true;
}
