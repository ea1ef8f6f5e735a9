/* Folded stacks for flame graphs: "m:f/1;m:g/2 57", with own time in microseconds.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/export.h"

#include "analysis/table.h"
#include "etf/hash.h"

/* Deep recursion has lines that would take quadratic space.
 * Deeper calls are shown directly below the call at this depth. */
#define MOST_DEPTH 256

typedef struct {
    Id parent;
    uint32_t depth;
    const char *function;
    int64_t ns;
} Stack;

#define STACK(id) (&g_array_index(stacks, Stack, id))

static Id stack_of(GArray *stacks, Table *index, Id parent, const char *function)
{
    if (STACK(parent)->depth == MOST_DEPTH)
        parent = STACK(parent)->parent;
    /* The analysis keeps one copy of each name. */
    uint64_t key = etf_mix(etf_mix(0, parent), (uintptr_t)function);
    Id id = table_get(index, key);
    if (!id) {
        Stack stack = { parent, STACK(parent)->depth + 1, function, 0 };
        table_set(index, key, id = stacks->len);
        g_array_append_val(stacks, stack);
    }
    return id;
}

static void write_line(Export *export, GArray *stacks, Id id, GString *line)
{
    const char *functions[MOST_DEPTH];
    size_t depth = 0;
    for (Id at = id; at; at = STACK(at)->parent)
        functions[depth++] = STACK(at)->function;
    g_string_truncate(line, 0);
    while (depth-- > 0) {
        size_t start = line->len;
        g_string_append(line, functions[depth]);
        for (char *at = line->str + start; (at = strchr(at, ';'));)
            *at = ',';
        g_string_append_c(line, depth > 0 ? ';' : ' ');
    }
    g_string_append_printf(line, "%" G_GINT64_FORMAT "\n", (STACK(id)->ns + 500) / 1000);
    command_write(export->command, line->str, line->len);
}

void folded_finish(Export *export)
{
    uint32_t calls = analysis_call_count(export->analysis);
    g_autoptr(GArray) stacks = g_array_set_size(g_array_new(false, true, sizeof(Stack)), 1);
    Id *stack_of_call = g_new0(Id, (size_t)calls + 1);
    g_autoptr(GString) line = g_string_new(NULL);
    Table index = { 0 };
    bool any_return = false;
    for (uint32_t id = 1; id <= calls; id++) {
        CallFindings call = analysis_call(export->analysis, id);
        if (call.repeats) /* a loop, which takes no stack in the VM either */
            stack_of_call[id] = stack_of_call[call.repeats];
        else if (call.certain)
            stack_of_call[id] = stack_of(stacks, &index, stack_of_call[call.parent], call.function);
        else /* its return would not show, so it cannot be said to hold the calls after it */
            stack_of_call[id] = stack_of_call[call.parent];
        STACK(stack_of_call[id])->ns +=
            MIN(call.time_on_top, TRACE_LATEST_NS - STACK(stack_of_call[id])->ns);
        any_return |= call.returned;
    }
    table_clear(&index);
    g_free(stack_of_call);
    if (!any_return)
        command_fail(export->command, "the trace has no call with its return; record it with "
                                      "fprof, return_to or return_trace");
    for (Id id = 1; id < stacks->len; id++) {
        if (STACK(id)->ns >= 500)
            write_line(export, stacks, id, line);
    }
}
