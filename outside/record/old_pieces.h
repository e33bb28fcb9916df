/* --keep, for a run that is written from outside; see format/retention/retention.h. */
#ifndef PP_OUTSIDE_RECORD_OLD_PIECES_H
#define PP_OUTSIDE_RECORD_OLD_PIECES_H

#include "format/settings/settings.h"

/* Mark `run` as one whose pieces may go, and remove those of its output folder that are too old. */
void pp_old_pieces_remove(const char *run, const struct pp_settings *settings);

#endif
