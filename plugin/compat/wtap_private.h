/* Declares wiretap's private structures, which a reader or writer has to fill in. If the build
 * found Wireshark's own header, that is used. Otherwise the structures' leading members are
 * repeated here for each series, and wiretap.c checks them at run time.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "compat/version.h"

#include <wiretap/wtap.h>

#ifdef WTAP_PRIVATE_HEADER
#include WTAP_PRIVATE_HEADER
#elif WIRESHARK_SINCE(4, 7)
/* Its path has moved within a handle of the same size, which the check at run time cannot see. */
#error "This Wireshark needs its own wiretap/wtap_module.h: set WIRESHARK_SOURCE_DIR to its source"
#else

#if WIRESHARK_SINCE(4, 6)
typedef bool (*subtype_read_func)(wtap *, wtap_rec *, int *, char **, int64_t *);
typedef bool (*subtype_seek_read_func)(wtap *, int64_t, wtap_rec *, int *, char **);
typedef bool (*subtype_write_func)(wtap_dumper *, const wtap_rec *, int *, char **);
#else
typedef ws_bool (*subtype_read_func)(wtap *, wtap_rec *, Buffer *, int *, char **, int64_t *);
typedef ws_bool (*subtype_seek_read_func)(wtap *, int64_t, wtap_rec *, Buffer *, int *, char **);
typedef ws_bool (*subtype_write_func)(wtap_dumper *, const wtap_rec *, const uint8_t *, int *,
                                      char **);
#endif

struct wtap {
    FILE_T fh, random_fh;
    ws_bool ispipe;
    int file_type_subtype;
    unsigned snapshot_length;
    GArray *shb_hdrs;
#if WIRESHARK_SINCE(4, 4)
    GArray *shb_iface_to_global;
#endif
    GArray *interface_data;
    unsigned next_interface_data;
    GArray *nrbs, *dsbs;
#if WIRESHARK_SINCE(4, 2)
    GArray *meta_events;
#endif
#if WIRESHARK_SINCE(4, 6)
    GArray *dpibs;
    unsigned next_dpib_id;
#endif
    char *pathname;
    void *priv, *wslua_data;
    subtype_read_func subtype_read;
    subtype_seek_read_func subtype_seek_read;
    void (*subtype_sequential_close)(wtap *);
    void (*subtype_close)(wtap *);
    int file_encap, file_tsprec;
};

struct wtap_dumper {
    void *fh;
    int file_type_subtype, snaplen, file_encap, compression_type;
    ws_bool needs_reload;
    int64_t bytes_dumped;
    void *priv, *wslua_data, *subtype_add_idb;
    subtype_write_func subtype_write;
    ws_bool (*subtype_finish)(wtap_dumper *, int *, char **);
};

WS_DLL_PUBLIC void wtap_add_generated_idb(wtap *wth);
WS_DLL_PUBLIC ws_bool wtap_dump_file_write(wtap_dumper *dumper, const void *bytes, size_t size,
                                           int *err);
#endif
