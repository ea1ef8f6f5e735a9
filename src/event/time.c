/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "event/time.h"

#include "etf/reader.h"
#include "etf/writer.h"

#define MILLION INT64_C(1000000)

/* Where monotonic time starts on every 64-bit VM from OTP 18 to 29. */
#define MONOTONIC_ORIGIN INT64_C(-576460752000000000)

/* CPU time has the same form as wall time, so only its size tells them apart. This is about three
 * years of CPU time, or a date in 1973. */
#define MOST_CPU_MEGASECONDS 100

/* Up to here, a time in nanoseconds fits int64_t. */
#define MOST_MEGASECONDS 9000

ETF_INLINE bool next_integer(EtfReader *reader, int64_t *integer)
{
    EtfToken token;
    if (!etf_next(reader, &token) || token.kind != ETF_INTEGER)
        return false;
    *integer = token.integer;
    return true;
}

/* A VM's monotonic time is negative, and is turned into the time since its start. A value that is
 * not negative is taken as it is. */
static TraceTime monotonic(int64_t ns)
{
    if (ns < MONOTONIC_ORIGIN)
        return (TraceTime){ CLOCK_NONE, 0 };
    return (TraceTime){ CLOCK_SINCE_START, ns < 0 ? ns - MONOTONIC_ORIGIN : ns };
}

TraceClock trace_clock_of_tuple(int64_t seconds)
{
    return seconds / MILLION > MOST_CPU_MEGASECONDS ? CLOCK_WALL : CLOCK_CPU;
}

TraceTime trace_time_of(EtfTerm stamp)
{
    const TraceTime none = { CLOCK_NONE, 0 };
    EtfReader reader = etf_reader(stamp);
    EtfToken token;
    int64_t first, second, micro, nano = 0;
    if (!etf_next(&reader, &token))
        return none;
    if (token.kind == ETF_INTEGER)
        return monotonic(token.integer);
    if (token.kind != ETF_TUPLE || !next_integer(&reader, &first) ||
        !next_integer(&reader, &second))
        return none;
    /* A strict monotonic timestamp is {Nanoseconds, UniqueInteger}. */
    if (token.count == 2)
        return monotonic(first);
    if (token.count > 4 || !next_integer(&reader, &micro) ||
        (token.count == 4 && !next_integer(&reader, &nano)) || nano < 0 || nano > 999 ||
        first < 0 || first > MOST_MEGASECONDS || second < 0 || second > INT32_MAX / 16 ||
        micro < 0 || micro > INT32_MAX)
        return none;
    return (TraceTime){ trace_clock_of_tuple(first * MILLION),
                        (first * MILLION + second) * NS_PER_SECOND + micro * 1000 + nano };
}

void trace_write_time(GByteArray *out, TraceTime time, bool nanoseconds)
{
    if (time.clock == CLOCK_SINCE_START) {
        etf_write_integer(out, time.ns < -MONOTONIC_ORIGIN ? time.ns + MONOTONIC_ORIGIN : time.ns);
        return;
    }
    etf_write_tuple(out, nanoseconds ? 4 : 3);
    etf_write_integer(out, time.ns / NS_PER_SECOND / MILLION);
    etf_write_integer(out, time.ns / NS_PER_SECOND % MILLION);
    etf_write_integer(out, time.ns % NS_PER_SECOND / 1000);
    if (nanoseconds)
        etf_write_integer(out, time.ns % 1000);
}

bool trace_parse_seconds(const char *text, int64_t *ns)
{
    const char *at = text + (*text == '-' || *text == '+');
    int64_t seconds = 0, fraction = 0, place = NS_PER_SECOND;
    if (!g_ascii_isdigit(at[*at == '.']))
        return false;
    for (; g_ascii_isdigit(*at) && seconds <= TRACE_LATEST_NS / NS_PER_SECOND; at++)
        seconds = 10 * seconds + (*at - '0');
    for (at += *at == '.'; g_ascii_isdigit(*at); at++)
        fraction += (*at - '0') * (place /= 10);
    if (*at || seconds >= TRACE_LATEST_NS / NS_PER_SECOND)
        return false;
    *ns = (*text == '-' ? -1 : 1) * (seconds * NS_PER_SECOND + fraction);
    return true;
}

const char *trace_clock_name(TraceClock clock)
{
    static const char *const names[] = {
        [CLOCK_NONE] = "none",
        [CLOCK_WALL] = "wall",
        [CLOCK_CPU] = "cpu",
        [CLOCK_SINCE_START] = "monotonic",
    };
    return names[clock];
}
