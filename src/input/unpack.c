/* The bytes go through our gunzip if they are gzip, and then through libarchive.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "input/unpack.h"

#include "framing/frame.h"
#include "input/zip_end.h"

#include <archive.h>
#include <archive_entry.h>
#include <glib.h>
#include <string.h>

struct Unpacker {
    TraceWindow file;
    Gunzip *gunzip;       /* NULL unless the file is gzip */
    TraceWindow inflated; /* from that */
    TraceWindow *bytes;   /* whichever of the two windows holds what follows from gzip */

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

static void note_fault(Unpacker *unpacker, const char *cause, bool ends_early)
{
    g_autofree char *line = g_strchomp(g_strdup(cause ? cause : "it ends too soon"));
    g_free(unpacker->cause);
    unpacker->cause = g_strdup_printf("the packed data is cut short or corrupt (%s)", line);
    unpacker->ends_early = ends_early;
}

static void note_status(Unpacker *unpacker, int status)
{
    if (status != ARCHIVE_OK && status != ARCHIVE_EOF && !unpacker->ends_early)
        note_fault(unpacker, archive_error_string(unpacker->archive), status != ARCHIVE_WARN);
}

/* libarchive takes an archive for whole if it ends between two members. Once it has found no
 * further member, this says what the archive lacks, or gives NULL. */
static const char *missing_end(Unpacker *unpacker)
{
    struct archive *archive = unpacker->archive;
    int format = archive_format(archive) & ARCHIVE_FORMAT_BASE_MASK;
    if (format == ARCHIVE_FORMAT_TAR &&
        archive_filter_bytes(archive, 0) == archive_read_header_position(archive))
        return "it lacks its closing blocks";
    /* The tail of a zip file that is compressed once more is not that of the zip file. */
    if (format != ARCHIVE_FORMAT_ZIP || archive_filter_count(archive) > 1)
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
        note_fault(unpacker, lack, true);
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
        archive_read_support_filter_zstd, archive_read_support_filter_lz4,
        archive_read_support_filter_xz,   archive_read_support_filter_bzip2,
        archive_read_support_format_tar,  archive_read_support_format_zip_streamable,
        archive_read_support_format_raw,  archive_read_support_format_empty,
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

Unpacker *unpacker_new(TraceRead *read, void *stream)
{
    Unpacker *unpacker = g_new(Unpacker, 1);
    *unpacker = (Unpacker){ .file = { .read = read, .stream = stream } };
    unpacker->gunzip = gunzip_new(&unpacker->file);
    unpacker->inflated = (TraceWindow){ .read = gunzip_read, .stream = unpacker->gunzip };
    unpacker->bytes = unpacker->gunzip ? &unpacker->inflated : &unpacker->file;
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
    g_clear_pointer(&unpacker->gunzip, gunzip_free);
    trace_window_clear(&unpacker->inflated);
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
    note_status(unpacker, status);
    unpacker->entry_ended = status != ARCHIVE_OK;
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
    if (!unpacker->archive)
        return trace_window_read(unpacker->bytes, into, least, most);
    size_t total = 0;
    while (total < least && (unpacker->block_size > 0 || !unpacker->entry_ended)) {
        if (unpacker->hole_size > 0) {
            size_t size = (size_t)MIN(unpacker->hole_size, most - total);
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
    /* A fault in the gzip data is the cause of any that libarchive finds in what came out of it.
     * But it is read ahead, so it is no fault of a member that has come out whole. */
    UnpackFault outer = unpacker->gunzip ? gunzip_fault(unpacker->gunzip) : (UnpackFault){ 0 };
    bool in_sound_member = unpacker_is_archive(unpacker) && unpacker->entry && !unpacker->cause;
    if (outer.cause && !in_sound_member)
        return (UnpackFault){ outer.cause, outer.ends_early || unpacker->ends_early };
    return (UnpackFault){ unpacker->cause, unpacker->ends_early };
}

bool unpacker_is_plain(const Unpacker *unpacker)
{
    return !unpacker->gunzip && !unpacker->archive;
}

bool unpacker_is_archive(const Unpacker *unpacker)
{
    int format =
        unpacker->archive ? archive_format(unpacker->archive) & ARCHIVE_FORMAT_BASE_MASK : 0;
    return format == ARCHIVE_FORMAT_TAR || format == ARCHIVE_FORMAT_ZIP;
}

/* gzip's checksum stands after the padding that ends a tar file. */
static void read_to_end(Unpacker *unpacker)
{
    while (unpacker->gunzip && trace_window_fill(unpacker->bytes, 1) > 0)
        trace_window_consume(unpacker->bytes, unpacker->bytes->size);
}

bool unpacker_next_member(Unpacker *unpacker, ArchiveMember *member)
{
    while (unpacker->entry &&
           (!unpacker->entry_is_new || archive_entry_filetype(unpacker->entry) != AE_IFREG)) {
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
