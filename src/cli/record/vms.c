/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/record/vms.h"

#include "cli/record/rescue.h"
#include "cli/record/triage.h"
#include "event/coverage/notice.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

/* A VM that outlives the command is asked to finish, and may then be silent for so long. */
#define PATIENCE_S 15

struct Vm {
    int number;
    Recording recording;
    Rescue rescue;
    int64_t heard_us;
    bool is_command;     /* it is the process that we have started, so we get its status */
    bool has_asked;      /* it has been asked to finish */
    bool was_cut_short;  /* it was asked while the command was still running */
    bool tells_omission; /* its file says that another VM is missing */
    bool is_triaged;     /* the next member is known */
    Triage triage;
};

/* What erltrace_boot.script sends first, as 32-bit numbers after the packet's size. */
typedef struct {
    int number; /* 0, unless the VM has restarted */
    pid_t process;
    uid_t user; /* -1 if it cannot tell */
} Hello;

Vms vms_new(Recording *result, const RecordSettings *settings, const char *sources,
            const char *output_path)
{
    return (Vms){ settings, sources, output_path, result, .running = g_ptr_array_new() };
}

/* The choice */

static Triage triage_of(Vm *vm)
{
    if (!vm->is_triaged)
        vm->triage = triage_file(&vm->recording.file);
    vm->is_triaged = true;
    return vm->triage;
}

static void note_omission(Vms *vms, int number, const char *why)
{
    if (!vms->omission)
        vms->omission = g_strdup_printf("%sVM %d of the command, %s",
                                        trace_notice_words(NOTICE_NOT_RECORDED), number, why);
}

static void drop(Vms *vms, Vm *vm)
{
    const LiveStream *stream = &vm->recording.stream;
    if (!stream->started_us) {
        g_autofree char *why =
            g_strconcat("since ", stream->failure ? stream->failure : "it ended too soon", NULL);
        note_omission(vms, vm->number, why);
    } else if (triage_of(vm).gravity > GRAVITY_NONE) {
        note_omission(vms, vm->number, "which has a problem too");
    } else if (!triage_of(vm).is_whole) {
        note_omission(vms, vm->number, "whose own recording was incomplete");
    }
    recording_clear(&vm->recording);
    g_free(vm);
}

/* The VM has ended after the kept one. */
static bool is_better(Vm *vm, Vm *kept)
{
    if (!vm->recording.stream.started_us || !kept->recording.stream.started_us)
        return !kept->recording.stream.started_us;
    return triage_of(vm).gravity >= triage_of(kept).gravity;
}

/* Gives the output's name to the file that should have it if we were killed now. */
static void settle(Vms *vms)
{
    Vm *best = vms->kept;
    if (vms->running->len > 0 && (!best || triage_of(best).gravity == GRAVITY_NONE))
        best = vms->running->pdata[0];
    for (guint i = 0; i < vms->running->len; i++) {
        Vm *vm = vms->running->pdata[i];
        record_file_set_hidden(&vm->recording.file, vm != best);
    }
    if (!vms->kept)
        return;
    record_file_set_hidden(&vms->kept->recording.file, vms->kept != best);
    if (vms->omission && !vms->kept->tells_omission) {
        triage_of(vms->kept); /* before the notice makes it incomplete */
        recording_add_postscript(&vms->kept->recording, vms->omission);
        vms->kept->tells_omission = true;
    }
}

/* A VM's start */

static bool read_hello(int descriptor, Hello *hello)
{
    uint8_t packet[16];
    struct timeval patience = { .tv_sec = PATIENCE_S };
    setsockopt(descriptor, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    ssize_t got;
    while ((got = recv(descriptor, packet, sizeof packet, MSG_WAITALL)) < 0 && errno == EINTR)
        continue;
    if (got != sizeof packet)
        return false;
    *hello = (Hello){ (int)etf_u32(packet + 4), (pid_t)etf_u32(packet + 8), etf_u32(packet + 12) };
    return true;
}

static void add_word(GString *greeting, const char *name, const char *value)
{
    g_string_append_printf(greeting, "%s%s", name, value);
    g_string_append_c(greeting, '\0');
}

/* Sends a VM its options. One that is needed halts if it is refused. */
static void greet(const Vms *vms, const Vm *vm, int descriptor)
{
    bool is_needed = vm->is_command || vms->settings->vm;
    g_autoptr(GString) greeting = g_string_new(NULL);
    g_auto(GStrv) words = live_job_words(&vms->settings->job);
    g_autofree char *number = g_strdup_printf("%d", vm->number);
    g_autofree char *refuge = rescue_address(&vm->rescue), *erl = g_find_program_in_path("erl");
    g_autofree char *sources = g_canonicalize_filename(vms->sources, NULL);
    for (char **word = words; *word; word++)
        add_word(greeting, *word, "");
    add_word(greeting, "vm=", number);
    add_word(greeting, "is-needed=", is_needed ? "true" : "");
    add_word(greeting, "refuge=", refuge);
    add_word(greeting, "path-sources=", sources);
    add_word(greeting, "path-erl=", erl ? erl : "");
    channel_send_opening(descriptor, greeting->str, greeting->len);
}

/* False if the VM cannot have a file. */
static bool open_recording(Vms *vms, int number, Recording *recording)
{
    const Vm *other = vms->running->len > 0 ? vms->running->pdata[0] : vms->kept;
    if (!other) {
        *recording = *vms->result;
        *vms->result = (Recording){ 0 };
        return true;
    }
    if (other->recording.file.is_stream) {
        note_omission(vms, number, "since a stream can hold only the first; give -o FILE");
        return false;
    }
    g_autoptr(GError) error = NULL;
    if (recording_open(recording, vms->settings, vms->output_path, &error))
        return true;
    g_autofree char *why = g_strconcat("for lack of a file: ", error->message, NULL);
    note_omission(vms, number, why);
    recording_clear(recording);
    return false;
}

void vms_accept(Vms *vms, int descriptor, pid_t command)
{
    int chosen = vms->settings->vm;
    Hello hello = { 0 };
    Recording recording;
    if (read_hello(descriptor, &hello) && !hello.number)
        hello.number = ++vms->count;
    if (hello.number && (!chosen || hello.number == chosen) &&
        open_recording(vms, hello.number, &recording)) {
        Vm *vm = g_new(Vm, 1);
        *vm = (Vm){ hello.number, recording,
                    rescue_prepare(hello.user == (uid_t)-1 ? geteuid() : hello.user),
                    .heard_us = g_get_monotonic_time(), .is_command = hello.process == command };
        greet(vms, vm, descriptor);
        channel_open(&vm->recording.stream.channel, descriptor, descriptor);
        g_ptr_array_add(vms->running, vm);
    } else {
        close(descriptor);
    }
    settle(vms);
}

/* While it runs, and its end */

static void hang_up(Vms *vms, Vm *vm, const char *cause)
{
    Recording *recording = &vm->recording;
    Channel *channel = &recording->stream.channel;
    close(channel->input);
    channel->input = channel->output = -1;
    rescue_clear(&vm->rescue);
    recording_end(recording, cause);
    /* What the VM does after its recording has ended is not seen. */
    if (recording->stream.limit || vm->was_cut_short)
        recording_add_postscript(recording, trace_notice_words(NOTICE_OUTLIVED));

    g_ptr_array_remove(vms->running, vm);
    if (vms->kept && !is_better(vm, vms->kept)) {
        drop(vms, vm);
    } else {
        if (vms->kept)
            drop(vms, vms->kept);
        vms->kept = vm;
    }
    settle(vms);
}

static void serve(Vms *vms, Vm *vm, bool has_input, bool command_runs)
{
    LiveStream *stream = &vm->recording.stream;
    int64_t now_us = g_get_monotonic_time();
    if (has_input || command_runs)
        vm->heard_us = now_us;
    if (has_input && !live_stream_read(stream)) {
        hang_up(vms, vm, rescue_last_events(&vm->rescue, stream, vm->is_command));
    } else if (now_us - vm->heard_us > (int64_t)PATIENCE_S * G_USEC_PER_SEC) {
        hang_up(vms, vm, "the VM did not answer when it was asked to finish");
    } else if (recording_tick(&vm->recording) && !vm->has_asked) {
        vm->has_asked = true;
        vm->was_cut_short = command_runs;
    }
}

void vms_list_inputs(const Vms *vms, GArray *inputs)
{
    for (guint i = 0; i < vms->running->len; i++) {
        const Vm *vm = vms->running->pdata[i];
        struct pollfd input = { vm->recording.stream.channel.input, POLLIN, 0 };
        g_array_append_val(inputs, input);
    }
}

/* A VM that ends leaves the list, and the later ones move up. */
void vms_serve(Vms *vms, const struct pollfd *inputs, bool command_runs)
{
    for (guint i = 0, count = vms->running->len; i < count; i++) {
        Vm *vm = vms->running->pdata[i - (count - vms->running->len)];
        serve(vms, vm, inputs[i].revents != 0, command_runs);
    }
}

void vms_stop(Vms *vms, const char *reason)
{
    for (guint i = 0; i < vms->running->len; i++)
        recording_stop(&((Vm *)vms->running->pdata[i])->recording, reason);
}

int vms_finish(Vms *vms)
{
    g_autofree Vm *kept = g_steal_pointer(&vms->kept);
    g_clear_pointer(&vms->running, g_ptr_array_unref);
    g_clear_pointer(&vms->omission, g_free);
    if (kept)
        *vms->result = kept->recording;
    return kept ? kept->number : 0;
}
