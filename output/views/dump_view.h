/* What `preprof dump` prints. */
#ifndef PP_OUTPUT_VIEWS_DUMP_VIEW_H
#define PP_OUTPUT_VIEWS_DUMP_VIEW_H

#include "analyze/stats/dump.h"
#include "output/base/json.h"
#include "output/base/text.h"

/* Threads with the same state and stack are shown together. */
void pp_dump_print(const struct pp_dump *dump, const struct pp_terminal *terminal);

json_t *pp_dump_json(const struct pp_dump *dump);

#endif
