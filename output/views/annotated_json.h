/* What `preprof annotate --json` prints. */
#ifndef PP_OUTPUT_VIEWS_ANNOTATED_JSON_H
#define PP_OUTPUT_VIEWS_ANNOTATED_JSON_H

#include "output/views/annotated.h"

/* It is streamed, an instruction to a line, since there can be millions. */
void pp_annotated_print_json(const struct pp_annotate_request *request, FILE *out);

#endif
