/* How a process is called in text for people.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "report/frame.h"
#include "syntax/print.h"

/* Enough for any party. */
#define REPORT_PARTY_SIZE 250

/* The columns that a party gets: in a sentence, in a crowded quote, in the From and To of our
 * profiles, and in the Source and Destination of Wireshark's own. */
#define REPORT_PARTY_WIDTH 60
#define REPORT_QUOTED_PARTY_WIDTH 44
#define REPORT_COLUMN_PARTY_WIDTH 26
#define REPORT_BRIEF_PARTY_WIDTH 20

/* The columns that it gets in a terminal so narrow that a line would have no room for more. */
#define REPORT_LEAST_PARTY_WIDTH 14

/* Its role in the style's syntax, with a question mark if that is a guess. Adds nothing if it has
 * none. */
void report_add_role(Text *text, const Party *party, const EtfStyle *style);

/* Its registered name, else its short name and its pid, as in "cart ann<0.97.0>". `home` is the
 * node whose pids need not name it. */
void report_add_process(Text *text, const Party *party, const char *home, const EtfStyle *style);

/* The same in `width` columns. The node of another system's process may overflow them. */
void report_add_fitted_process(Text *text, const Party *party, const char *home,
                               const EtfStyle *style, size_t width);

/* The server of a request, and its tag: "cart<0.97.0> checkout". */
void report_add_request(Text *text, const Analysis *analysis, const Findings *found,
                        const EtfStyle *style);

/* The same without the tag. Adds nothing if the server is not known. */
void report_add_server(Text *text, const Analysis *analysis, const Findings *found,
                       const EtfStyle *style);

/* One of a frame's two parties. `known` is what the analysis says of it, and `party` what the
 * record has. `style` should have the node of the frame's process as its local one. */
void report_add_party(Text *text, const ReportFrame *frame, const Party *known, EtfTerm party,
                      const EtfStyle *style, size_t width);

/* The same in REPORT_BRIEF_PARTY_WIDTH, and with its node if the trace is of several. */
void report_add_brief_party(Text *text, const ReportFrame *frame, const Party *known, EtfTerm party,
                            const EtfStyle *style);

/* The same without roles, and in Erlang's syntax. Scripts rely on this spelling. */
void report_add_party_label(Text *text, const ReportFrame *frame, const Party *known,
                            EtfTerm party);

/* Both of a frame's parties, as in "cart → repo", each in `width` columns. A process that runs the
 * code of `test` is called "the test", since its role would fill the line. That may be NO_TEST. */
void report_add_parties(Text *text, const ReportFrame *frame, const EtfStyle *style, size_t width,
                        TestId test);
