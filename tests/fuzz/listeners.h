/* Stands in for Wireshark's windows: opens every view that the plugin has registered.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "host.h"

/* Conversations, Endpoints, Flow Graph, Follow, Service Response Time, Export Objects, and each
 * statistics tree whose name starts with "erltrace". They hear the passes that run taps. */
typedef struct Listeners Listeners;
Listeners *listeners_open(void);
void listeners_close(Listeners *listeners);

/* Builds the filters that the packet's context menu offers. Wireshark must accept each of them. */
void require_valid_menu_filters(epan_dissect_t *packet);
