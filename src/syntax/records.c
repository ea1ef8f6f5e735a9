/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "syntax/records.h"

#include "etf/hash.h"
#include "etf/term.h"
#include "syntax/escape.h"
#include "syntax/record_source.h"

#include <glib/gstdio.h>

#define LARGEST_SOURCE (16 << 20)
#define NOTE_SIZE 600

typedef struct {
    gint64 key; /* of name and size; stands first, so that g_int64_hash can take a Definition */
    GByteArray *fields;
    char *place;    /* "file:line" */
    bool ambiguous; /* another definition has the same key but other fields */
} Definition;

struct EtfRecords {
    GHashTable *definitions;
    GPtrArray *skipped;
    unsigned count;
};

static void free_definition(void *data)
{
    Definition *definition = data;
    g_byte_array_unref(definition->fields);
    g_free(definition->place);
    g_free(definition);
}

EtfRecords *etf_records_new(void)
{
    EtfRecords *records = g_new0(EtfRecords, 1);
    records->definitions =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_definition);
    records->skipped = g_ptr_array_new_with_free_func(g_free);
    return records;
}

void etf_records_free(EtfRecords *records)
{
    g_hash_table_unref(records->definitions);
    g_ptr_array_unref(records->skipped);
    g_free(records);
}

static gint64 key_of(EtfAtom name, uint32_t fields)
{
    return (gint64)etf_mix(etf_hash_atom(name), fields);
}

static void skip(EtfRecords *records, const char *place, const char *reason)
{
    g_autofree char *note = g_strdup_printf("%s: %s", place, reason);
    TEXT_ON_STACK(text, NOTE_SIZE);
    etf_add_name(&text, (EtfAtom){ (const uint8_t *)note, (uint32_t)strlen(note), false });
    g_ptr_array_add(records->skipped, g_strdup(text_string(&text)));
}

static void define(EtfRecords *records, const char *place, const EtfRecordForm *form)
{
    gint64 key = key_of(form->name, form->count);
    Definition *known = g_hash_table_lookup(records->definitions, &key);
    if (!known) {
        known = g_new(Definition, 1);
        *known = (Definition){ key, g_byte_array_ref(form->fields), g_strdup(place), false };
        g_hash_table_add(records->definitions, known);
        records->count++;
    } else if (known->fields->len != form->fields->len ||
               (form->count > 0 &&
                memcmp(known->fields->data, form->fields->data, form->fields->len) != 0)) {
        /* A tuple does not say which module made it, and a wrong name is worse than none. */
        g_autofree char *reason =
            g_strdup_printf("#%.*s has the same size but other fields in %s, so neither is used",
                            (int)form->name.size, (const char *)form->name.bytes, known->place);
        skip(records, place, reason);
        records->count -= !known->ambiguous;
        known->ambiguous = true;
    }
}

void etf_records_parse(EtfRecords *records, const char *file, const char *source, size_t size)
{
    if (size > 0 && memchr(source, 0, size)) {
        skip(records, file, "this is not UTF-8 or Latin-1 text");
        return;
    }
    EtfSource scanner = etf_source(source, size);
    for (EtfRecordForm form; etf_source_next_record(&scanner, &form);
         g_byte_array_unref(form.fields)) {
        g_autofree char *place = g_strdup_printf("%s:%u", file, form.line);
        if (form.fault)
            skip(records, place, form.fault);
        else
            define(records, place, &form);
    }
}

static void load_file(EtfRecords *records, const char *path, const char *place)
{
    g_autofree char *source = NULL;
    g_autoptr(GError) error = NULL;
    GStatBuf status;
    size_t size;
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) || g_stat(path, &status) != 0 ||
        status.st_size > LARGEST_SOURCE)
        skip(records, place, "this is no ordinary file of at most 16 MiB");
    else if (!g_file_get_contents(path, &source, &size, &error))
        skip(records, place, error->message);
    else
        etf_records_parse(records, place, source, size);
}

/* Reads the sources in the folder `inner` below `top`, and adds its subfolders to `waiting`. Links
 * to folders are not followed, since they can form a loop. */
static bool load_folder(EtfRecords *records, const char *top, const char *inner, GQueue *waiting,
                        GError **error)
{
    g_autofree char *folder = g_build_filename(top, inner, NULL);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, error);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, NULL),
                        *place = g_build_filename(inner, name, NULL);
        if (g_str_has_suffix(name, ".hrl") || g_str_has_suffix(name, ".erl"))
            load_file(records, path, place);
        else if (name[0] != '.' && g_file_test(path, G_FILE_TEST_IS_DIR) &&
                 !g_file_test(path, G_FILE_TEST_IS_SYMLINK))
            g_queue_push_tail(waiting, g_steal_pointer(&place));
    }
    return entries != NULL;
}

bool etf_records_load(EtfRecords *records, const char *folder, GError **error)
{
    GQueue waiting = G_QUEUE_INIT;
    bool readable = load_folder(records, folder, "", &waiting, error);
    for (char *inner; (inner = g_queue_pop_head(&waiting)); g_free(inner)) {
        if (!load_folder(records, folder, inner, &waiting, NULL))
            skip(records, inner, "this folder cannot be read");
    }
    return readable;
}

bool etf_records_find(const EtfRecords *records, EtfAtom name, uint32_t count, EtfTerm *fields)
{
    gint64 key = key_of(name, count);
    const Definition *found = g_hash_table_lookup(records->definitions, &key);
    if (!found || found->ambiguous)
        return false;
    const uint8_t *names = found->fields->data;
    *fields = count > 0 ? (EtfTerm){ names, names + found->fields->len } : (EtfTerm){ 0 };
    return true;
}

EtfTerm etf_records_fields(const EtfRecords *records, const EtfToken *tuple, const uint8_t *end)
{
    EtfToken tag;
    if (!records || tuple->kind != ETF_TUPLE || tuple->count < 2 ||
        !etf_match((EtfTerm){ tuple->end, end }, ETF_ATOM, &tag))
        return (EtfTerm){ 0 };
    EtfTerm fields;
    return etf_records_find(records, tag.atom, tuple->count - 1, &fields) ? fields : (EtfTerm){ 0 };
}

const GPtrArray *etf_records_skipped(const EtfRecords *records)
{
    return records->skipped;
}

unsigned etf_records_count(const EtfRecords *records)
{
    return records->count;
}
