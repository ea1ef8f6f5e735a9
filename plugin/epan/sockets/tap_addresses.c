/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "epan/sockets/tap_addresses.h"

#define TAP_NAME "erltrace_addresses"

static int tap;

void tap_addresses_register(void)
{
    tap = register_tap(TAP_NAME);
}

Addresses addresses_of(const packet_info *pinfo)
{
    return (Addresses){ pinfo->src, pinfo->dst };
}

void addresses_put(packet_info *pinfo, const Addresses *addresses)
{
    pinfo->src = addresses->source;
    pinfo->dst = addresses->destination;
}

static tap_packet_status put_back(void *listener _U_, packet_info *pinfo, epan_dissect_t *edt _U_,
                                  const void *addresses, tap_flags_t flags _U_)
{
    addresses_put(pinfo, addresses);
    return TAP_PACKET_DONT_REDRAW;
}

static void start_listening(void)
{
    GString *error = register_tap_listener(TAP_NAME, &tap, NULL, TL_IS_DISSECTOR_HELPER, NULL,
                                           put_back, NULL, NULL);
    DISSECTOR_ASSERT(!error);
}

Addresses *tap_addresses_queue(packet_info *pinfo)
{
    /* Any listener makes Wireshark queue every tap, so ours waits until there is another. */
    if (!have_tap_listener(tap) && tap_listeners_require_dissection())
        start_listening();
    Addresses *addresses = wmem_new(pinfo->pool, Addresses);
    *addresses = addresses_of(pinfo);
    tap_queue_packet(tap, pinfo, addresses);
    return addresses;
}
