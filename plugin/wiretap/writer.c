/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "wiretap/writer.h"

#include "event/coverage/loss.h"
#include "event/record.h"
#include "framing/capture.h"

#include <wsutil/report_message.h>

typedef struct {
    CompatWriter base;
    unsigned left_out;
} Writer;

int writer_can_write(int encapsulation)
{
    bool possible =
        encapsulation == WTAP_ENCAP_WIRESHARK_UPPER_PDU || encapsulation == WTAP_ENCAP_PER_PACKET;
    return possible ? 0 : WTAP_ERR_UNWRITABLE_ENCAP;
}

static bool refuse(const char *reason, int *err, char **err_info)
{
    *err = WTAP_ERR_UNWRITABLE_REC_DATA;
    *err_info = g_strdup(reason);
    return false;
}

static bool write_lost(CompatWriter *writer, const TraceRecord *record, int *err)
{
    g_autoptr(GByteArray) lost = g_byte_array_new();
    TraceFrame frame;
    TraceLossCause unless_damaged = record->cut ? LOST_TO_END : LOST_TO_MALFORMED_TERM;
    trace_write_lost(lost, record->damaged ? LOST_TO_DAMAGE : unless_damaged, &frame);
    return compat_write(writer, frame.bytes, frame.size, err);
}

static bool write_frame(CompatWriter *base, const wtap_rec *rec, const uint8_t *bytes, int *err,
                        char **err_info)
{
    const wtap_packet_header *packet = &rec->rec_header.packet_header;
    bool is_pdu =
        rec->rec_type == REC_TYPE_PACKET && packet->pkt_encap == WTAP_ENCAP_WIRESHARK_UPPER_PDU;
    size_t start = is_pdu ? trace_capture_payload(bytes, packet->caplen) : 0;
    if (start == 0)
        return refuse("it is no Erlang trace record; apply the filter erltrace and export the "
                      "displayed packets",
                      err, err_info);

    TraceRecord record;
    trace_record_decode(&record, bytes + start, packet->caplen - start);
    trace_record_clear(&record);
    if (packet->caplen < packet->len && !record.damaged)
        return refuse("only the start of this record was captured. Go back to the original traces "
                      "and use erltrace merge or "
                      "erltrace grep, or leave it out with the filter frame.len == frame.cap_len",
                      err, err_info);
    if (trace_record_is_sound(&record))
        return compat_write(base, bytes + start, packet->caplen - start, err);
    ((Writer *)base)->left_out++;
    return write_lost(base, &record, err);
}

static void finish(CompatWriter *base)
{
    unsigned count = ((Writer *)base)->left_out;
    if (count > 0)
        report_warning("erltrace: %u damaged, cut or malformed frame%s left out, since dbg could "
                       "not read past them. A record with the tag lost marks each place",
                       count, count == 1 ? " was" : "s were");
}

CompatOpenResult writer_open(wtap_dumper *dumper, int *err, char **err_info)
{
    Writer writer = { .base = { .write = write_frame, .finish = finish } };
    return compat_attach_writer(dumper, &writer.base, sizeof writer, err, err_info);
}
