/* The numbers by which the trackers refer to things. Each counts from 1, and 0 means none.
 *
 * Each is an enum of its own, because the compiler then refuses to pass, assign or compare one
 * kind as another, while they still work as plain numbers.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <stdint.h>

/* The second constant only makes the type wide enough. */
#define DEFINE_ID(Type, none)                                                                      \
    typedef enum {                                                                                 \
        none,                                                                                      \
        none##_HIGHEST = INT32_MAX                                                                 \
    } Type

/* As Wireshark numbers the packet list. A read filter makes these differ from EventIds. */
DEFINE_ID(FrameNumber, NO_FRAME);

/* A frame that the analysis was given. A lower number means earlier in the file. */
DEFINE_ID(EventId, NO_EVENT);

/* A node's name together with its creation, as identifiers have them. */
DEFINE_ID(NodeId, NO_NODE);

/* One running VM. It has several NodeIds if it started or stopped distribution. */
DEFINE_ID(SystemId, NO_SYSTEM);

/* A process or port, for its whole life. */
DEFINE_ID(ProcessId, NO_PROCESS);

/* A stretch of a process's life in which it had one name and one spelling. */
DEFINE_ID(NamingId, NO_NAMING);

DEFINE_ID(RequestId, NO_REQUEST);

/* One call of a traced function. */
DEFINE_ID(CallId, NO_CALL);
