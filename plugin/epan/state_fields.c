/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "epan/state_fields.h"

#include "epan/erlterm.h"
#include "event/spelling.h"
#include "report/states/changes.h"

/* Further changes of one frame have no row, but filters still find them. */
#define MOST_ROWS 200

/* Each change or path takes up to three items. One frame lists no more than this many, which keeps
 * its tree within Wireshark's limit, and then counts as cut. */
#define MOST_LISTED (2 * MOST_CHANGES)

#define VALUE_TEXT_SIZE 4096

static struct {
    int changed, change, old, cut, name, left, state_in, changed_in;
} hf;
static FieldGroup group;
static int subtree;

void state_fields_register(int protocol)
{
    /* clang-format off */
    static hf_register_info fields[] = {
        STRING_FIELD(hf.changed, "erltrace.changed", "Changed", "Each path in a server's state that has changed, and each start of one: items and items.tea. The message that caused the change has it too"),
        STRING_FIELD(hf.change, "erltrace.change", "New value", "A changed path with its new value, as in items.tea=2, or one that was removed, as in -items.milk"),
        STRING_FIELD(hf.old, "erltrace.change.old", "Old value", "A changed or removed path with the value that it had, as in items.tea=1"),
        STRING_FIELD(hf.cut, "erltrace.state.cut", "Cut, so not compared", "A path in a server's state where a change would not show. A dot stands for the whole state"),
        STRING_FIELD(hf.name, "erltrace.state.name", "State name", "The state that a gen_statem is in, on a frame that shows its state or a callback"),
        STRING_FIELD(hf.left, "erltrace.state.left", "State left", "On a gen_statem's transition: the state that it was in before"),
        LINK_FIELD(hf.state_in, "erltrace.state_in", "Latest state in", NONE, "The frame that shows the latest state of this frame's process"),
        LINK_FIELD(hf.changed_in, "erltrace.changed_in", "Changes the state in", NONE, "On a message: each frame that shows a change of state which it caused"),
    };
    /* clang-format on */
    group = register_fields(protocol, fields, G_N_ELEMENTS(fields));
    register_subtrees(&subtree, 1);
}

/* The changes that are being added to one frame. */
typedef struct {
    FieldOut out;
    ChangeReport report;
    wmem_map_t *paths; /* those that erltrace.changed has already */
    unsigned count, rows;
} Listing;

static proto_item *add_path(const Listing *listing, int field, PathId id)
{
    if (!is_wanted(listing->out.tree, field))
        return NULL;
    TEXT_ON_STACK(path, PATH_TEXT_SIZE);
    report_add_path(&path, listing->report.states, id, listing->report.style->records);
    return add_generated_string(listing->out.tree, field, listing->out.tvb, text_string(&path));
}

static bool is_new_path(const Listing *listing, PathId id)
{
    return !wmem_map_insert(listing->paths, GUINT_TO_POINTER(id), GUINT_TO_POINTER(true));
}

static void add_prefixes(const Listing *listing, PathId id)
{
    const StateArchive *archive = states_archive(listing->report.states);
    while ((id = archive_parent(archive, id)) && is_new_path(listing, id))
        hide(add_path(listing, hf.changed, id));
}

static void relabel(proto_item *item, int field, const char *words)
{
    proto_item_set_text(item, "%s: %s", proto_registrar_get_name(field), words);
}

/* Adds "path=value", or "-path" without a value. Its row shows only the value. */
static proto_item *add_value(const Listing *listing, proto_tree *tree, int field, PathId path,
                             ValueId id)
{
    const ChangeReport *report = &listing->report;
    EtfTerm value = archive_value(states_archive(report->states), id);
    if (!is_wanted(tree, field))
        return NULL;
    TEXT_ON_STACK(text, VALUE_TEXT_SIZE);
    text_add(&text, id ? "" : "-");
    report_add_path(&text, report->states, path, report->style->records);
    if (id) {
        text_add_char(&text, '=');
        etf_print(&text, value, &etf_plain_style);
    }
    proto_item *item = add_generated_string(tree, field, listing->out.tvb, text_string(&text));
    if (is_shown(tree)) {
        TEXT_ON_STACK(label, LABEL_SIZE - sizeof "New value: ");
        text_add(&label, id ? "" : "none");
        if (id)
            etf_print(&label, value, report->style);
        relabel(item, field, text_string(&label));
    }
    return item;
}

static void add_change(Listing *listing, const Change *change)
{
    proto_tree *tree = listing->out.tree;
    bool has_row = !change->is_implied && listing->rows++ < MOST_ROWS;
    bool is_new = is_new_path(listing, change->path);
    add_prefixes(listing, change->path);
    proto_item *row = has_row || is_new ? add_path(listing, hf.changed, change->path) : NULL;
    hide_if(!has_row, row);
    if (has_row && row && is_shown(tree)) {
        TEXT_ON_STACK(label, LABEL_SIZE - sizeof "Changed: ");
        report_add_change(&label, &listing->report, change);
        relabel(row, hf.changed, text_string(&label));
        tree = proto_item_add_subtree(row, subtree);
    }
    if (change->old)
        hide_if(!has_row, add_value(listing, tree, hf.old, change->path, change->old));
    /* The keys of a replaced map count as removed before those of the new one count as added. */
    if (change->new || !change->is_implied)
        hide_if(!has_row, add_value(listing, tree, hf.change, change->path, change->new));
}

static bool has_room(const Listing *listing)
{
    return listing->count + wmem_map_size(listing->paths) < MOST_LISTED;
}

static void add_version(Listing *listing, VersionId id, bool with_cuts)
{
    const StateVersion *version = states_version(listing->report.states, id);
    listing->report.id = id;
    for (ChangeId at = version->first_change; at < version->end_of_changes && has_room(listing);
         at++) {
        const Change *change = states_change(listing->report.states, at);
        listing->count++;
        if (change->kind != CHANGE_UNKNOWN)
            add_change(listing, change);
        else if (with_cuts)
            add_path(listing, hf.cut, change->path);
    }
}

static Listing begin_listing(const EventFrame *frame, proto_tree *tree, const EtfStyle *style)
{
    return (Listing){ { tree, frame->tvb },
                      { analysis_states(frame->report.analysis), .style = style },
                      .paths = wmem_map_new(frame->pinfo->pool, g_direct_hash, g_direct_equal) };
}

static void end_listing(const Listing *listing)
{
    if (!has_room(listing))
        add_path(listing, hf.cut, WHOLE_STATE);
    if (listing->rows > MOST_ROWS)
        proto_tree_add_subtree_format(listing->out.tree, listing->out.tvb, 0, 0, subtree, NULL,
                                      "[%u more changes, which filters find too]",
                                      listing->rows - MOST_ROWS);
}

static void add_name(const EventFrame *frame, proto_tree *tree, int field, ValueId id)
{
    if (!id || !is_wanted(tree, field))
        return;
    TEXT_ON_STACK(name, VALUE_TEXT_SIZE);
    trace_add_party(&name,
                    archive_value(states_archive(analysis_states(frame->report.analysis)), id));
    add_generated_string(tree, field, frame->tvb, text_string(&name));
}

static bool applies(const ReportFrame *frame, const proto_tree *tree)
{
    return frame->found.who.process && states_count(analysis_states(frame->analysis)) > 0 &&
           is_group_wanted(tree, group);
}

void state_fields_add_changes(const EventFrame *frame, proto_tree *tree)
{
    const ReportFrame *report = &frame->report;
    if (!applies(report, tree))
        return;
    const StateTracker *states = analysis_states(report->analysis);
    VersionId id = report_frame_version(report);
    add_name(frame, tree, hf.left, states_version(states, id)->left_name);
    add_name(frame, tree, hf.name,
             states_name_in(states, analysis_event_of(report->analysis, report->number)));
    if (!id)
        return;
    EtfStyle style = erlterm_style(trace_event_node(&report->record.event));
    Listing listing = begin_listing(frame, tree, &style);
    add_version(&listing, id, true);
    end_listing(&listing);
}

static void add_caused_changes(const EventFrame *frame, proto_tree *tree)
{
    const ReportFrame *report = &frame->report;
    const StateTracker *states = analysis_blamed_states(report->analysis, true);
    VersionId id = states_blamed_on(states, report->number);
    if (!id)
        return;
    EtfStyle style = erlterm_style(trace_event_node(&report->record.event));
    Listing listing = begin_listing(frame, tree, &style);
    for (; id && has_room(&listing); id = states_blame(states, id)->next) {
        FrameNumber shown = analysis_frame_of(report->analysis, states_version(states, id)->event);
        proto_item *link = add_generated_number(&listing.out, hf.changed_in, shown);
        hide_if(listing.count++ > MOST_ROWS, link);
        if (states_blame(states, id)->is_guess)
            proto_item_append_text(link, ", by a guess");
        add_version(&listing, id, false);
    }
    end_listing(&listing);
}

void state_fields_add_links(const EventFrame *frame, proto_tree *tree)
{
    const ReportFrame *report = &frame->report;
    if (!applies(report, tree))
        return;
    if (report->complete)
        add_caused_changes(frame, tree);
    const StateTracker *states = analysis_states(report->analysis);
    VersionId latest = states_latest(states, analysis_event_of(report->analysis, report->number));
    FrameNumber shown = analysis_frame_of(report->analysis, states_version(states, latest)->event);
    hide_if(shown == report->number,
            add_generated_number(&(FieldOut){ tree, frame->tvb }, hf.state_in, shown));
}
