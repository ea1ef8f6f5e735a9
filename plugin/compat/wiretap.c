/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "compat/wiretap.h"

#include "compat/wtap_private.h"

FILE_T compat_file(const wtap *wth)
{
    return wth->fh;
}

FILE_T compat_random_file(const wtap *wth)
{
    return wth->random_fh;
}

bool compat_is_pipe(const wtap *wth)
{
    return wth->ispipe;
}

const char *compat_path(const wtap *wth)
{
    return wth->pathname;
}

static bool refuse_layout(int *err, char **err_info)
{
    *err = WTAP_ERR_INTERNAL;
    *err_info = g_strdup_printf(
        "erltrace: this Wireshark's private structures differ from those of %d.%d.%d, as the "
        "plugin "
        "knows them. Rebuild erltrace with -DWIRESHARK_SOURCE_DIR set to this Wireshark's source",
        WIRESHARK_VERSION_MAJOR, WIRESHARK_VERSION_MINOR, WIRESHARK_VERSION_MICRO);
    return false;
}

bool compat_check_layout(wtap *wth, int *err, char **err_info)
{
    /* Reading members directly must give what the public getters give. The precision is the last
     * member that we use, and wiretap has preset it to a value that is not zero, so a member added
     * or removed anywhere before it would show. */
    bool same = wth->file_tsprec == wtap_file_tsprec(wth) &&
                wth->file_encap == wtap_file_encap(wth) &&
                wth->file_type_subtype == wtap_file_type_subtype(wth) &&
                wth->snapshot_length == wtap_snapshot_length(wth);
    return same || refuse_layout(err, err_info);
}

#if WIRESHARK_SINCE(4, 6)
#define BUFFER_PARAMETER
#define BUFFER (&rec->data)
#else
#define BUFFER_PARAMETER Buffer *buffer,
#define BUFFER buffer
#endif

static ws_bool read_next(wtap *wth, wtap_rec *rec, BUFFER_PARAMETER int *err, char **err_info,
                         int64_t *offset)
{
    CompatReader *reader = wth->priv;
    return reader->read(reader, &(CompatPacket){ rec, BUFFER, err, err_info }, offset);
}

static ws_bool read_at(wtap *wth, int64_t offset, wtap_rec *rec, BUFFER_PARAMETER int *err,
                       char **err_info)
{
    CompatReader *reader = wth->priv;
    return reader->seek_read(reader, &(CompatPacket){ rec, BUFFER, err, err_info }, offset);
}

static void close_reader(wtap *wth)
{
    CompatReader *reader = wth->priv;
    reader->close(reader);
}

void compat_attach_reader(wtap *wth, int file_type, CompatReader *reader)
{
    wth->priv = reader;
    wth->subtype_read = read_next;
    wth->subtype_seek_read = read_at;
    wth->subtype_sequential_close = NULL;
    wth->subtype_close = close_reader;
    wth->file_type_subtype = file_type;
    wth->file_encap = WTAP_ENCAP_WIRESHARK_UPPER_PDU;
    wth->file_tsprec = WTAP_TSPREC_NSEC;
    wth->snapshot_length = 0;
    wtap_add_generated_idb(wth);
}

#if WIRESHARK_SINCE(4, 6)
#define BYTES_PARAMETER
#define BYTES ws_buffer_start_ptr(&rec->data)
#else
#define BYTES_PARAMETER const uint8_t *bytes,
#define BYTES bytes
#endif

static ws_bool write_record(wtap_dumper *dumper, const wtap_rec *rec, BYTES_PARAMETER int *err,
                            char **err_info)
{
    CompatWriter *writer = dumper->priv;
    return writer->write(writer, rec, BYTES, err, err_info);
}

static ws_bool finish_writing(wtap_dumper *dumper, int *err _U_, char **err_info _U_)
{
    CompatWriter *writer = dumper->priv;
    writer->finish(writer);
    return true;
}

bool compat_attach_writer(wtap_dumper *dumper, const CompatWriter *writer, size_t size, int *err,
                          char **err_info)
{
    /* To check the layout, a marker is stored through the public setter and read back directly. The
     * count of bytes is the last member that has such a setter. */
    const int64_t marker = INT64_C(0x65726C7472616365);
    wtap_set_bytes_dumped(dumper, marker);
    bool same = dumper->bytes_dumped == marker;
    wtap_set_bytes_dumped(dumper, 0);
    if (!same)
        return refuse_layout(err, err_info);
    CompatWriter *copy = dumper->priv = g_memdup2(writer, size);
    copy->dumper = dumper;
    dumper->subtype_write = write_record;
    dumper->subtype_finish = finish_writing;
    return true;
}

bool compat_write(CompatWriter *writer, const uint8_t *bytes, size_t size, int *err)
{
    /* Only some series count the written bytes themselves, so the count is set outright. */
    int64_t before = wtap_get_bytes_dumped(writer->dumper);
    bool written = wtap_dump_file_write(writer->dumper, bytes, size, err);
    wtap_set_bytes_dumped(writer->dumper, before + (int64_t)size);
    return written;
}

uint8_t *compat_start_packet(const CompatPacket *packet, size_t captured, uint32_t length,
                             int64_t ns)
{
    wtap_rec *rec = packet->rec;
    ws_buffer_clean(packet->buffer);
    ws_buffer_assure_space(packet->buffer, captured);
#if WIRESHARK_SINCE(4, 6)
    wtap_setup_packet_rec(rec, WTAP_ENCAP_WIRESHARK_UPPER_PDU);
    ws_buffer_increase_length(packet->buffer, captured);
#else
    rec->rec_type = REC_TYPE_PACKET;
#endif
    rec->block = wtap_block_create(WTAP_BLOCK_PACKET);
    rec->presence_flags = WTAP_HAS_TS | WTAP_HAS_CAP_LEN;
    rec->ts = compat_nstime(ns);
    rec->rec_header.packet_header.caplen = (uint32_t)captured;
    rec->rec_header.packet_header.len = length;
    return ws_buffer_start_ptr(packet->buffer);
}
