/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "input/archive.h"

#include "syntax/escape.h"

bool trace_is_ignored_name(const char *name)
{
    return name[0] == '.' || strcmp(name, "ttb_last_config") == 0;
}

bool trace_note_skipped(GPtrArray *notes, GError *refusal, GError **error)
{
    if (refusal->domain == TRACE_INFLATION_ERROR) {
        g_propagate_error(error, refusal);
        return false;
    }
    g_ptr_array_add(notes, g_strconcat(refusal->message, "; skipped", NULL));
    g_error_free(refusal);
    return true;
}

/* As in a folder, all that is in a hidden folder is ignored too. */
static bool is_ignored_path(const char *path)
{
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    for (char **part = parts; *part; part++) {
        if (trace_is_ignored_name(*part) && strcmp(*part, ".") != 0 && strcmp(*part, "..") != 0)
            return true;
    }
    return false;
}

/* The name goes into messages, so it is escaped like any other text from an input. */
static char *path_of_member(const TraceFile *archive, const char *name)
{
    TEXT_ON_STACK(text, ETF_NAME_SIZE);
    etf_add_name(&text, (EtfAtom){ (const uint8_t *)name, (uint32_t)strlen(name), false });
    return g_strconcat(archive->path, "/", text_string(&text), NULL);
}

static bool add_member(TraceFile *archive, const ArchiveMember *member, TraceSpool *spool,
                       GPtrArray *files, GPtrArray *notes, GError **error)
{
    g_autofree char *path = path_of_member(archive, member->name);
    GError *refusal = NULL;
    TraceFile *file = trace_file_new_member(path, archive, spool, &refusal, error);
    if (!file)
        return refusal && trace_note_skipped(notes, refusal, error);
    file->modified = CLAMP(member->modified, 0, TRACE_LATEST_NS / NS_PER_SECOND) * NS_PER_SECOND;
    g_ptr_array_add(files, file);
    return true;
}

bool trace_unpack_archive(TraceFile *archive, TraceSpool *spool, GPtrArray *files, GPtrArray *notes,
                          GError **error)
{
    g_autoptr(GPtrArray) members = g_ptr_array_new_with_free_func((GDestroyNotify)trace_file_free);
    if (!trace_file_open(archive, error))
        return false;
    for (ArchiveMember member; unpacker_next_member(trace_file_unpacker(archive), &member);) {
        if (!is_ignored_path(member.name) &&
            !add_member(archive, &member, spool, members, notes, error))
            return false;
    }
    if (!trace_file_close(archive, error))
        return false;
    if (archive->unpack_fault)
        g_ptr_array_add(notes, g_strconcat(archive->path, ": ", archive->unpack_fault, NULL));
    g_ptr_array_sort(members, trace_file_compare_paths);
    if (members->len > 0 && (archive->unpack_fault || archive->ends_early))
        g_ptr_array_add(members, trace_file_new_loss(archive->path));
    g_ptr_array_extend_and_steal(files, g_steal_pointer(&members));
    return true;
}
