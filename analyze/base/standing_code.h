/* The modules, or the JIT code, that a process has after a series of records, by address. */
#ifndef PP_ANALYZE_INPUT_STANDING_CODE_H
#define PP_ANALYZE_INPUT_STANDING_CODE_H

#include <glib.h>

#include "format/stream/records.h"

/* A record with its own copy of its blobs, in one block for g_free. */
struct pp_record *pp_record_copy(const struct pp_record *record);

/* A tree whose values are MODULE or CODE_LOAD records that do not overlap. */
GTree *pp_standing_code_create(void);

/* Apply a load, a move or an unload, of a module or of code. Takes `record`, a copy. */
void pp_standing_code_apply(GTree *code, struct pp_record *record);

/* The record that covers this address, or NULL. */
const struct pp_record *pp_standing_code_find(GTree *code, uint64_t avma);

#endif
