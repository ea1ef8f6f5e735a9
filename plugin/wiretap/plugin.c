/* The file format plugin: its entry point and what it registers.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "wiretap/reader.h"
#include "wiretap/refusal.h"
#include "wiretap/source_reader.h"
#include "wiretap/writer.h"

/* `file_type` is for a trace file, and `source_type` for a ttb run or probe log. The second is a
 * type of its own with no writer, because Wireshark would otherwise "save" a run by copying its .ti
 * file. */
static int file_type = -1, source_type = -1;

static wtap_open_return_val open_source(wtap *wth, int *err, char **err_info)
{
    return source_reader_open(wth, file_type, source_type, err, err_info);
}

static wtap_open_return_val open_strictly(wtap *wth, int *err, char **err_info)
{
    return reader_open(wth, file_type, START_AT_RECORD, err, err_info);
}

static wtap_open_return_val open_inside_record(wtap *wth, int *err, char **err_info)
{
    return reader_open(wth, file_type, START_INSIDE_RECORD, err, err_info);
}

static wtap_open_return_val open_after_damage(wtap *wth, int *err, char **err_info)
{
    return reader_open(wth, file_type, START_DAMAGED, err, err_info);
}

static void register_format(void)
{
    static const struct supported_block_type blocks[] = {
        { WTAP_BLOCK_PACKET, MULTIPLE_BLOCKS_SUPPORTED, NO_OPTIONS_SUPPORTED },
    };
    static const struct file_type_subtype_info format = {
        .description = "Erlang trace",
        .name = "erlang-trace",
        .default_file_extension = "trace",
        .additional_file_extensions = "trc",
        .num_supported_blocks = G_N_ELEMENTS(blocks),
        .supported_blocks = blocks,
        .can_write_encap = writer_can_write,
        .dump_open = writer_open,
    };
    static const struct file_type_subtype_info source_format = {
        .description = "Erlang ttb run or probe log",
        .name = "erlang-run",
        .default_file_extension = "ti",
        .num_supported_blocks = G_N_ELEMENTS(blocks),
        .supported_blocks = blocks,
    };
    static struct open_info source = { .name = "Erlang ttb run or probe log",
                                       .type = OPEN_INFO_MAGIC,
                                       .open_routine = open_source };
    static const struct file_extension_info extensions = { "Erlang trace", true,
                                                           "trace;trc;wrp;ti;probes" };
    static struct open_info strict = { .name = "Erlang trace",
                                       .type = OPEN_INFO_MAGIC,
                                       .open_routine = open_strictly };
    static struct open_info refusal = { .name = "Erlang events in another form",
                                        .type = OPEN_INFO_MAGIC,
                                        .open_routine = refusal_open };
    static struct open_info joined = { .name = "Erlang trace that starts inside a record",
                                       .type = OPEN_INFO_MAGIC,
                                       .open_routine = open_inside_record };
    /* Wiretap tries heuristic readers whose extensions do not fit the file last of all. No file has
     * this extension, so every other reader gets its turn first. */
    static struct open_info lenient = { .name = "Erlang trace with a damaged start",
                                        .type = OPEN_INFO_HEURISTIC,
                                        .open_routine = open_after_damage,
                                        .extensions = "damaged-trace" };

    file_type = wtap_register_file_type_subtype(&format);
    source_type = wtap_register_file_type_subtype(&source_format);
    wtap_register_file_type_extension(&extensions);
    /* Several built-in heuristics would take a trace for their own format, so all but the lenient
     * opener claim to have a magic number. `true` puts an opener before all others so far, and
     * `false` puts it after the others of its type. */
    wtap_register_open_info(&strict, true);
    wtap_register_open_info(&source, true);
    wtap_register_open_info(&joined, false);
    wtap_register_open_info(&refusal, false);
    wtap_register_open_info(&lenient, false);
}

COMPAT_PLUGIN(WS_PLUGIN_DESC_FILE_TYPE)
{
    static const wtap_plugin plugin = { register_format };
    wtap_register_plugin(&plugin);
}
