/* What the tables of the views share. */
#ifndef PP_OUTPUT_VIEWS_ROWS_H
#define PP_OUTPUT_VIEWS_ROWS_H

#include "output/views/view.h"

/* A row: an index into some table, and what it is ranked by. */
struct pp_rank {
	uint32_t index;
	uint64_t weight, tie_break;
};

/* Heaviest first. Equal rows keep their order. */
void pp_ranks_sort(GArray *ranks);

/* The sorted ranks of the costs that have any samples. */
GArray *pp_rank_costs(const struct pp_view_request *request, const struct pp_cost *costs,
		      size_t count);

/* A cell with a share of the whole profile. */
void pp_share_cell(struct pp_table *table, const struct pp_view_request *request, uint64_t weight);

/* Two columns, or cells: a share of the whole profile, and the weight itself. */
void pp_weight_columns(struct pp_table *table, const struct pp_view_request *request,
		       const char *title);
void pp_weight_cells(struct pp_table *table, const struct pp_view_request *request,
		     uint64_t weight);

/* A cell with the frame's file and line. */
void pp_line_cell(struct pp_table *table, const struct pp_frame *frame);

/* In wall mode, a column or cell for each way in which a thread spends time; else nothing. */
void pp_activity_columns(struct pp_table *table, const struct pp_view_request *request);
void pp_activity_cells(struct pp_table *table, const struct pp_view_request *request,
		       const struct pp_split *split);

/* A column or cell each for the managed and the trapped share of a row, if any sample is so. */
void pp_state_columns(struct pp_table *table, const struct pp_view_request *request);
void pp_state_cells(struct pp_table *table, const struct pp_view_request *request,
		    const struct pp_split *split);

/* Print a titled table that has the first of `count` rows, and say how many were left out. */
void pp_print_rows(const struct pp_view_request *request, const struct pp_terminal *terminal,
		   const char *title, const struct pp_table *table, size_t count);

/* A note on what the module's symbols lack, and how to get it. It must have a problem. */
void pp_print_module_advice(const struct pp_profile_module *module,
			    const struct pp_terminal *terminal);

/* The name of a function's module, or "". */
const char *pp_function_module(const struct pp_profile *profile, uint32_t function);

/* A new object with "function" and "module". */
json_t *pp_function_json(const struct pp_profile *profile, uint32_t function);

/* The same, with "file" and "line". */
json_t *pp_line_json(const struct pp_profile *profile, const struct pp_frame *frame);

/* Set "self_samples", "total_samples", and the weights "self" and "total" with their unit. */
void pp_json_set_cost(json_t *object, enum pp_unit unit, struct pp_cost cost);

/* Add an array to `object`, and return it, borrowed. */
json_t *pp_json_add_array(json_t *object, const char *key);

#endif
