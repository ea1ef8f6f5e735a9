/* UNTESTED: this has never been run. It is beam.bt for DTrace on macOS, FreeBSD and illumos:
 *   dtrace -p PID -s beam.d > run.probes 2>&1
 * Delete the probes that you do not need: the last two clauses fire all the time. */

#pragma D option quiet

BEGIN
{
    printf("#clock\t%u\t%u.%09u\n", timestamp, walltimestamp / 1000000000, walltimestamp % 1000000000);
}

erlang$target:::message-send
{
    printf("%u\t%u\t%s\t%s\t%s\t%u\n", timestamp, tid, probename, copyinstr(arg0), copyinstr(arg1), arg2);
}

erlang$target:::message-queued,
erlang$target:::message-receive
{
    printf("%u\t%u\t%s\t%s\t%u\t%u\n", timestamp, tid, probename, copyinstr(arg0), arg1, arg2);
}

erlang$target:::process-spawn,
erlang$target:::process-exit,
erlang$target:::process-scheduled
{
    printf("%u\t%u\t%s\t%s\t%s\n", timestamp, tid, probename, copyinstr(arg0), copyinstr(arg1));
}

erlang$target:::gc_major-start,
erlang$target:::gc_major-end,
erlang$target:::gc_minor-start,
erlang$target:::gc_minor-end
{
    printf("%u\t%u\t%s\t%s\t%d\n", timestamp, tid, probename, copyinstr(arg0), arg1);
}

erlang$target:::process-unscheduled
{
    printf("%u\t%u\t%s\t%s\n", timestamp, tid, probename, copyinstr(arg0));
}

erlang$target:::local-function-entry,
erlang$target:::global-function-entry
{
    printf("%u\t%u\t%s\t%s\t%s\t%d\n", timestamp, tid, probename, copyinstr(arg0), copyinstr(arg1), arg2);
}
