/* What the views share. A view is one of Wireshark's statistics, diagrams or menus. Most listen to
 * a tap, whose data is a ReportFrame.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "compat/epan.h"
#include "report/frame.h"

#define EVENT_TAP "erltrace"

/* The frame's two parties as erltrace.src and erltrace.dst spell them, so that a filter can be made
 * of either. One that is not known has the type AT_NONE. Their text lasts for the packet. */
typedef struct {
    address source, destination;
} ViewAddresses;

ViewAddresses view_addresses(const ReportFrame *frame, const packet_info *pinfo);

/* Each view is a file with one of these functions. */
void conversations_register(int protocol);
void conversation_filters_register(void);
void explain_register(void);
void first_event_register(void);
void term_source_register(void);
void flow_register(int protocol);
void follow_register(int protocol);
void response_times_register(int protocol);
void statistics_register(void);

/* Leaves the frame out of Wireshark's own type of Flow Graph if ours has no arrow for it. */
void flow_thin_out_all_flows(const ReportFrame *frame, packet_info *pinfo);

/* Export Objects has a tap of its own, which Wireshark names. This returns it. */
int objects_register(int protocol);
