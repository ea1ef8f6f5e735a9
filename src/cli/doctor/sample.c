/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/doctor/doctor.h"
#include "etf/term.h"
#include "etf/writer.h"

/* Of the sample's two events: the tag, the process and the message, and then the send's frame. */
#define DECODED "send\t<a@host.1.0>\thello\t\nreceive\t<a@host.2.0>\thello"
#define CONNECTED DECODED "\t1"

static void write_pid(GByteArray *record, uint64_t number)
{
    etf_write_process(record, ETF_PID,
                      &(EtfIdentifier){ ETF_ATOM_OF("a@host"), .creation = 1, .number = number });
}

/* {trace, Who, Tag, hello} or, with a recipient, {trace, Who, Tag, hello, To} */
static void add_event(GByteArray *trace, uint64_t who, const char *tag, uint64_t to)
{
    g_autoptr(GByteArray) record = g_byte_array_new();
    TraceFrame frame;
    trace_record_begin(record);
    etf_write_tuple(record, to ? 5 : 4);
    etf_write_name(record, "trace");
    write_pid(record, who);
    etf_write_name(record, tag);
    etf_write_name(record, "hello");
    if (to)
        write_pid(record, to);
    trace_record_finish(record, &frame);
    g_byte_array_append(trace, record->data, record->len);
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
