/* What `preprof annotate --json` prints. */
#ifndef PP_OUTPUT_VIEWS_ANNOTATED_JSON_H
#define PP_OUTPUT_VIEWS_ANNOTATED_JSON_H

#include "output/views/annotated.h"

/* Add the array "functions" to `report`. */
void pp_annotated_add_json(const struct pp_annotate_request *request, json_t *report);

#endif
