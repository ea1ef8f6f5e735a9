/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "event/loss.h"

bool trace_record_is_loss(const TraceRecord *record, TraceLoss *loss)
{
    bool certain = record->damaged || record->event.kind == EVENT_DROP;
    *loss = (TraceLoss){ .may_be_end = !certain };
    return certain || !trace_record_is_sound(record);
}
