/* What `preprof annotate` prints for people. */
#ifndef PP_OUTPUT_VIEWS_ANNOTATED_TEXT_H
#define PP_OUTPUT_VIEWS_ANNOTATED_TEXT_H

#include "output/views/annotated.h"

void pp_annotated_print(const struct pp_annotate_request *request,
			const struct pp_terminal *terminal);

#endif
