/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/doctor/doctor.h"
#include "etf/term.h"
#include "etf/writer.h"

/* Of the sample's two events: the tag, the process and the message, and then the send's frame. */
#define DECODED "send\t<a@host.1.0>\thello\t\nreceive\t<a@host.2.0>\thello"
#define CONNECTED DECODED "\t1"

static void write_pid(GByteArray *term, uint64_t number)
{
    etf_write_process(term, ETF_PID,
                      &(EtfIdentifier){ ETF_ATOM_OF("a@host"), .creation = 1, .number = number });
}

/* {trace, Who, Tag, hello} or, with a recipient, {trace, Who, Tag, hello, To} */
static void add_event(GByteArray *trace, uint64_t who, const char *tag, uint64_t to)
{
    g_autoptr(GByteArray) term = g_byte_array_new();
    etf_write_u8(term, ETF_VERSION);
    etf_write_tuple(term, to ? 5 : 4);
    etf_write_name(term, "trace");
    write_pid(term, who);
    etf_write_name(term, tag);
    etf_write_name(term, "hello");
    if (to)
        write_pid(term, to);
    etf_write_u8(trace, TRACE_OP_TERM);
    etf_write_u32(trace, term->len);
    g_byte_array_append(trace, term->data, term->len);
}

void doctor_check_sample(Doctor *doctor)
{
    g_autoptr(GByteArray) trace = g_byte_array_new();
    add_event(trace, 1, "send", 2);
    add_event(trace, 2, "receive", 0);
    const char *const words[] = { doctor->tshark,
                                  "-r",
                                  DOCTOR_FILE,
                                  "-Tfields",
                                  "-eerltrace.tag",
                                  "-eerltrace.pid",
                                  "-eerltrace.message",
                                  "-eerltrace.sent_in",
                                  NULL };
    g_auto(Printed) printed = doctor_ask_about(trace->data, trace->len, words);
    if (g_str_equal(printed.output, CONNECTED)) {
        doctor_ok("A sample trace gives the right fields");
    } else if (g_str_equal(printed.output, DECODED)) {
        doctor_ok("A sample trace gives the right fields. The preference erltrace.analysis is off");
    } else if (!printed.succeeded) {
        doctor_fault(doctor, "do as the message says, or else report this as a bug",
                     "A sample trace does not open: %s", printed.errors);
    } else if (!*printed.output) {
        doctor_fault(doctor, "tick ErlTrace and EXPORTED_PDU under Analyze > Enabled Protocols",
                     "A sample trace opens, but is not decoded");
    } else {
        g_autofree char *escaped = g_strescape(printed.output, NULL);
        doctor_fault(doctor, "report this as a bug", "A sample trace gives wrong fields: %s",
                     escaped);
    }
}
