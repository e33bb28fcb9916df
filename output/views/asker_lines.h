/* The table with which a report of the heap begins: the program's lines that asked for memory. */
#ifndef PP_OUTPUT_VIEWS_ASKER_LINES_H
#define PP_OUTPUT_VIEWS_ASKER_LINES_H

#include "output/views/view.h"

/* Both do nothing unless the profile is of the heap. It must have been loaded with lines. */
void pp_print_asker_lines(const struct pp_view_request *request,
			  const struct pp_terminal *terminal);
void pp_add_asker_lines(const struct pp_view_request *request, json_t *report);

#endif
