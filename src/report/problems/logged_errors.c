/* The errors that one kind of process logs are one problem if they differ only in their data.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/problems/kind.h"

static const Symptom logged = { "Logged error", "erltrace.logged_error", add_about_process };

static Claim claim(const Suspect *suspect)
{
    const Findings *found = suspect->found;
    if (!found->log.is_new_error)
        return (Claim){ 0 };
    const Role *role = roles_kind(analysis_roles(suspect->analysis), found->who.process);
    return (Claim){ &logged, .blamed = found->who.process,
                    .key = etf_mix(found->log.gist, (uintptr_t)role) };
}

static void tell(const Writer *writer, const Problems *problems G_GNUC_UNUSED,
                 const Problem *problem)
{
    Findings found = writer_find(writer, problem->frame);
    TEXT_ON_STACK(title, TITLE_SIZE);
    writer_name(&title, writer, &found.who);
    text_add(&title, " logged an error");
    add_lost_table(&title, writer, &found);
    OutlineRow *row = outline_add(writer->outline, DEPTH_ITEM, "logged_error", problem->frame, "%s",
                                  text_string(&title));
    outline_add_count(row, "repeats", problem->size);
    write_lost_table(writer, problem->frame);
    write_work(writer, problem->frame);
    writer_quote(writer, DEPTH_DETAIL, "log", "logged", problem->frame, problem->size, false);
}

const ProblemKind logged_error_kind = { "logged-error", .fails_by_default = false, claim, tell };
