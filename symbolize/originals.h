/* Finding all the files that a binary's names need, so that they can be copied. */
#ifndef PP_SYMBOLIZE_ORIGINALS_H
#define PP_SYMBOLIZE_ORIGINALS_H

#include "symbolize/symbolize.h"

/* pp_binary_keep, for a binary that has a key. */
void pp_binary_keep_originals(struct pp_binary *binary, const struct pp_keeper *keeper);

#endif
