/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/offsets.h"

/* Such as "450 ms ahead of". */
static void add_lead(Text *text, int64_t ns)
{
    text_add_duration(text, ABS(ns));
    text_add(text, ns < 0 ? " behind " : " ahead of ");
}

static void add_one_bound(Text *text, const ClockOffset *offset)
{
    bool is_upper = offset_most(offset) != UNBOUNDED;
    int64_t bound = is_upper ? offset_most(offset) : offset_least(offset);
    text_add(text, is_upper == (bound < 0) ? " is at least " : " is at most ");
    add_lead(text, bound);
    text_add(text, offset->base.node);
}

void report_add_offset(Text *text, const ClockOffset *offset)
{
    int64_t least = offset_least(offset), most = offset_most(offset);
    text_add(text, offset->other.node);
    if (!offset_is_bounded(offset)) {
        add_one_bound(text, offset);
    } else if (least <= 0 && most >= 0) {
        text_add(text, " agrees with ");
        text_add(text, offset->base.node);
        text_add(text, " to within ");
        text_add_duration(text, MAX(-least, most));
    } else {
        text_add(text, least > most ? " is about " : " is ");
        add_lead(text, least / 2 + most / 2);
        text_add(text, offset->base.node);
        text_add(text, least > most ? ", and that changes by at least " : ", give or take ");
        text_add_duration(text, least > most ? time_sum(least, -most) : most / 2 - least / 2);
    }
}
