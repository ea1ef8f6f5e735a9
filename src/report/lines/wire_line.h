/* What stands in a line for a socket's bytes, where no dissector of their protocol is at hand:
 *
 *     READ GET /orders/7
 *     WROTE HTTP/1.1 200 OK·Content-Length: 2·25
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "report/frame.h"
#include "syntax/text.h"

/* Does as sockets_add_bytes, for a frame of SOCKET_PART_DATA. */
void report_add_socket_bytes(GByteArray *bytes, const ReportFrame *frame, SocketFindings *socket);

/* Adds the name of the request that the bytes begin, or else their text, with a dot for each run of
 * others. False, with nothing added, unless the frame carries bytes of a known protocol. */
bool report_add_wire_summary(Text *text, const ReportFrame *frame);
