/* Picks the frames that a reader needs to understand one frame, for a trace that is cut down to be
 * shared. Its consequences alone would mislead, since they lack what its servers did meanwhile.
 *
 * The frame's "story" is its nearest causes, its consequences, and the problems that its processes
 * take part in meanwhile. Its surroundings are all that the
 * story's processes did during the story, and the earlier records that say who they are.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/analysis.h"

typedef struct Surroundings Surroundings;

/* Gives all frames of one occurrence of a problem the same frame, and any other NO_FRAME. */
typedef FrameNumber OccasionOf(const Analysis *analysis, FrameNumber frame);

/* The whole file must be tracked. */
Surroundings *surroundings_new(const Analysis *analysis, FrameNumber frame,
                               OccasionOf *occasion_of);
void surroundings_free(Surroundings *surroundings);

bool surroundings_have(const Surroundings *surroundings, FrameNumber frame);

/* Whether the story lasts to the end of the file. */
bool surroundings_reach_end(const Surroundings *surroundings);
