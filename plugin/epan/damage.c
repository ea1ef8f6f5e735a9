/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "epan/damage.h"

#include <inttypes.h>

static expert_field truncated_expert = EI_INIT, damaged_expert = EI_INIT,
                    too_large_expert = EI_INIT;

void damage_register(int protocol)
{
    static ei_register_info experts[] = {
        EXPERT(truncated_expert, "erltrace.truncated", PI_MALFORMED, PI_WARN,
               "The record is cut short"),
        EXPERT(damaged_expert, "erltrace.damaged", PI_MALFORMED, PI_ERROR,
               "These bytes are no record"),
        EXPERT(too_large_expert, "erltrace.too_large", PI_UNDECODED, PI_WARN,
               "The record is over 256 MiB"),
    };
    expert_register_field_array(expert_register_protocol(protocol), experts, G_N_ELEMENTS(experts));
}

/* The file ends inside the record, as opposed to a capture that holds only its start. */
static bool file_ends(const EventFrame *frame)
{
    unsigned length = tvb_reported_length(frame->tvb);
    return frame->record.cut && length < frame->record.stated_size && length < INT32_MAX / 2;
}

static bool too_large(const EventFrame *frame)
{
    return frame->record.status == ETF_TOO_LARGE ||
           (frame->record.cut && frame->record.stated_size > TRACE_HEADER_SIZE + ETF_SIZE_LIMIT &&
            tvb_captured_length(frame->tvb) < tvb_reported_length(frame->tvb));
}

void damage_add_experts(const EventFrame *frame, proto_tree *tree)
{
    const TraceRecord *record = &frame->record;
    packet_info *pinfo = frame->pinfo;
    tvbuff_t *tvb = frame->tvb;
    if (record->damaged)
        proto_tree_add_expert_format(
            tree, pinfo, &damaged_expert, tvb, 0, (int)tvb_captured_length(tvb),
            "%" PRIu64 " bytes at file offset %" PRIu64 " are no record; events may be lost here",
            record->stated_size, record->damage_offset);
    if (too_large(frame))
        proto_tree_add_expert_format(tree, pinfo, &too_large_expert, tvb, 0, 0,
                                     "The term is over 256 MiB, so only its start is shown");
    if (file_ends(frame))
        proto_tree_add_expert_format(
            tree, pinfo, &truncated_expert, tvb, 0, 0,
            "The file ends inside this record, after %u of its bytes: the node "
            "stopped without flushing, or is still writing",
            tvb_reported_length(tvb));
    else if (record->cut && !too_large(frame))
        proto_tree_add_expert_format(tree, pinfo, &truncated_expert, tvb, 0, 0,
                                     "A snapshot length has cut this record to %u of its %u bytes",
                                     tvb_captured_length(tvb), tvb_reported_length(tvb));
}

const char *damage_summary(const EventFrame *frame)
{
    if (trace_record_is_sound(&frame->record))
        return NULL;
    if (frame->record.damaged)
        return "damaged bytes";
    if (too_large(frame))
        return "too large to show";
    if (frame->record.cut)
        return file_ends(frame) ? "file cut short" : "cut by snapshot length";
    return "malformed term";
}
