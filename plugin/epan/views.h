/* Wireshark's statistics and diagrams. Each listens to a tap whose data is an EventFrame.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "compat/epan.h"
#include "epan/frame.h"

#define EVENT_TAP "erltrace"

void views_register(int protocol);
void views_tap(const EventFrame *frame);

/* Whether this frame stands for its message, so that one seen at both ends counts once. */
bool views_counts_message(const EventFrame *frame);

void conversations_register(int protocol);
void conversation_filters_register(void);
void flow_register(int protocol);
void follow_register(int protocol);
void response_times_register(int protocol);
void statistics_register(void);

/* Returns its tap, which Wireshark names. */
int objects_register(int protocol);
