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

void damage_add_experts(const EventFrame *frame, proto_tree *tree)
{
    const TraceRecord *record = &frame->report.record;
    packet_info *pinfo = frame->pinfo;
    tvbuff_t *tvb = frame->tvb;
    if (frame->damage == DAMAGE_NONE)
        return;
    if (frame->damage == DAMAGE_NO_RECORD)
        proto_tree_add_expert_format(
            tree, pinfo, &damaged_expert, tvb, 0, (int)tvb_captured_length(tvb),
            "%" PRIu64 " bytes at file offset %" PRIu64 " are no record; events may be lost here",
            record->stated_size, record->damage_offset);
    if (frame->damage == DAMAGE_TOO_LARGE)
        proto_tree_add_expert_format(tree, pinfo, &too_large_expert, tvb, 0, 0,
                                     "The term is over 256 MiB, so only its start is shown");
    if (report_file_ends_in(record, tvb_reported_length(tvb)))
        proto_tree_add_expert_format(
            tree, pinfo, &truncated_expert, tvb, 0, 0,
            "The file ends inside this record, after %u of its bytes: the node "
            "stopped without flushing, or is still writing",
            tvb_reported_length(tvb));
    else if (frame->damage == DAMAGE_SNAPSHOT)
        proto_tree_add_expert_format(tree, pinfo, &truncated_expert, tvb, 0, 0,
                                     "A snapshot length has cut this record to %u of its %u bytes",
                                     tvb_captured_length(tvb), tvb_reported_length(tvb));
}
