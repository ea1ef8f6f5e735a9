/* The atoms that trace records begin with. Recovery after damage takes a tuple that begins with
 * one of them as strong evidence of a record.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/token.h"

bool trace_is_record_name(EtfAtom atom);
