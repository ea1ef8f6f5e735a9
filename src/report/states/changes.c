/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/states/changes.h"

#include "etf/term.h"

/* A value is cut at so many bytes, unless the style is whole. */
#define SHORT_VALUE_SIZE 48

#define MINUS "−"

static const StateVersion *version_of(const ChangeReport *report)
{
    return states_version(report->states, report->id);
}

void report_add_path(Text *text, const StateTracker *states, PathId id, const EtfRecords *records)
{
    Path path;
    archive_path(states_archive(states), id, &path);
    path_add(text, &path, &(EtfStyle){ .records = records });
}

/* Whether one spelling is the other, or goes on from it by whole steps. */
static bool is_at_or_below(const char *inner, const char *outer)
{
    size_t size = strlen(outer);
    return g_str_equal(outer, ".") ||
           (strncmp(inner, outer, size) == 0 && strchr(".[{", inner[size]));
}

static PathFate fate_by(const ChangeReport *report, const Change *change)
{
    TEXT_ON_STACK(path, PATH_TEXT_SIZE);
    report_add_path(&path, report->states, change->path, report->style->records);
    bool is_below = is_at_or_below(text_string(&path), report->path);
    if (change->kind != CHANGE_UNKNOWN)
        return is_below ? PATH_CHANGED : PATH_UNTOUCHED;
    return is_below || is_at_or_below(report->path, path.data) ? PATH_CUT : PATH_UNTOUCHED;
}

PathFate report_path_fate(const ChangeReport *report)
{
    const StateVersion *version = version_of(report);
    PathFate fate = PATH_UNTOUCHED;
    for (ChangeId id = version->first_change; id < version->end_of_changes; id++)
        fate = MAX(fate, fate_by(report, states_change(report->states, id)));
    return fate;
}

static bool is_no_atom(const EtfToken *leaf)
{
    return leaf->kind != ETF_ATOM;
}

/* Only its definition tells that a record's field is named as a secret. */
static bool has_secret_field(const Path *path, const EtfRecords *records)
{
    for (size_t i = 0; i < path->length; i++) {
        EtfAtom name = path_step_name(&path->steps[i], records);
        if (path->steps[i].kind == STEP_INTO_TUPLE && secret_name_of(name.bytes, name.size))
            return true;
    }
    return false;
}

static void add_value(Text *text, const ChangeReport *report, ValueId id, const EtfStyle *style)
{
    Text value = etf_lesser_part(text, SHORT_VALUE_SIZE, style);
    etf_print(&value, archive_value(states_archive(report->states), id), style);
    text_join(text, &value);
}

void report_add_change(Text *text, const ChangeReport *report, const Change *change)
{
    Path path;
    archive_path(states_archive(report->states), change->path, &path);
    bool is_hidden = report->hides_secrets &&
                     (change->is_secret || has_secret_field(&path, report->style->records));
    text_add(text, change->kind == CHANGE_ADDED     ? "+"
                   : change->kind == CHANGE_REMOVED ? MINUS
                                                    : "");
    if (path.length > 0)
        path_add(text, &path,
                 &(EtfStyle){ .records = report->style->records,
                              .is_hidden = is_hidden ? is_no_atom : NULL });
    if (change->kind == CHANGE_REMOVED)
        return;
    text_add(text, path.length > 0 ? " " : "");
    if (is_hidden) {
        text_add(text, "(secret)");
        return;
    }
    if (change->old) {
        add_value(text, report, change->old, report->style);
        text_add(text, " → ");
    }
    add_value(text, report, change->new, report->style);
}

/* A state's name may be any term, and is not searched for secrets. */
void report_add_transition(Text *text, const ChangeReport *report)
{
    const StateVersion *version = version_of(report);
    EtfStyle style = *report->style;
    if (!version->left_name)
        return;
    style.is_hidden = report->hides_secrets ? is_no_atom : style.is_hidden;
    add_value(text, report, version->left_name, &style);
    text_add(text, " → ");
    add_value(text, report, version->name, &style);
}

/* Of the changes inside a value that has come or gone, only one at the path itself says more. */
static bool is_told(const ChangeReport *report, const Change *change)
{
    if (change->kind == CHANGE_UNKNOWN || !report->path)
        return change->kind != CHANGE_UNKNOWN && !change->is_implied;
    TEXT_ON_STACK(path, PATH_TEXT_SIZE);
    report_add_path(&path, report->states, change->path, report->style->records);
    return change->is_implied ? g_str_equal(text_string(&path), report->path)
                              : is_at_or_below(text_string(&path), report->path);
}

static void add_rest(Text *text, const char *before, uint64_t count, const char *after)
{
    if (count == 0)
        return;
    text_add(text, before);
    text_add_uint(text, count);
    text_add(text, after);
}

void report_add_changes(Text *text, const ChangeReport *report, size_t size)
{
    const StateVersion *version = version_of(report);
    size_t start = text->length;
    uint64_t untold = 0;
    report_add_transition(text, report);
    for (ChangeId id = version->first_change; id < version->end_of_changes; id++) {
        const Change *change = states_change(report->states, id);
        if (!is_told(report, change)) {
            untold += change->kind != CHANGE_UNKNOWN && !change->is_implied;
        } else if (text->length - start >= size && !report->style->is_whole) {
            untold++;
        } else {
            text_add(text, text->length > start ? ", " : "");
            report_add_change(text, report, change);
        }
    }
    add_rest(text, ", and ", untold, " more");
}

static void add_blame(Text *text, const ReportFrame *frame, VersionId id)
{
    const StateVersion *version = states_version(analysis_states(frame->analysis), id);
    if (!version->has_changed)
        return;
    if (version->origin != ORIGIN_CALLBACK) {
        text_add(text, version->origin == ORIGIN_GAP ? "while events were missing"
                                                     : "by no callback in the trace");
        return;
    }
    const Blame *blame = states_blame(analysis_blamed_states(frame->analysis, frame->complete), id);
    text_add(text, blame->topic ? blame->topic : blame->message ? "message" : "");
    add_rest(text, " #", blame->message, blame->is_guess ? ", guess" : "");
}

static void add_cuts(Text *text, const ChangeReport *report, const char *before)
{
    const StateVersion *version = version_of(report);
    const Change *first = NULL;
    uint64_t others = 0;
    for (ChangeId id = version->first_change; id < version->end_of_changes; id++) {
        const Change *change = states_change(report->states, id);
        others += first && change->kind == CHANGE_UNKNOWN;
        first = !first && change->kind == CHANGE_UNKNOWN ? change : first;
    }
    if (!first)
        return;
    text_add(text, before);
    if (!first->path) {
        text_add(text, "cut, or too large to compare");
        return;
    }
    Path path;
    archive_path(states_archive(report->states), first->path, &path);
    path_add(text, &path,
             &(EtfStyle){ .records = report->style->records,
                          .is_hidden = report->hides_secrets ? is_no_atom : NULL });
    add_rest(text, " and ", others, " more");
    text_add(text, others > 0 ? " are cut" : " is cut");
}

void report_add_state_notes(Text *text, const ChangeReport *report, const ReportFrame *frame)
{
    size_t start = text->length;
    add_blame(text, frame, report->id);
    add_cuts(text, report, text->length > start ? "; " : "");
}
