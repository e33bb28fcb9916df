/* What `preprof annotate` shows of a function: its lines and instructions, with their costs. */
#ifndef PP_OUTPUT_VIEWS_ANNOTATED_H
#define PP_OUTPUT_VIEWS_ANNOTATED_H

#include "analyze/code/listing.h"
#include "output/source/source_files.h"
#include "output/views/view.h"

struct pp_annotate_request {
	struct pp_view_request view;
	const bool *is_chosen;		 /* by function */
	struct pp_source_files *sources; /* NULL to show no lines */
	struct pp_lister *lister;	 /* NULL to show no instructions */
	bool is_whole;			 /* nothing is left out for being light */
};

struct pp_annotated_line {
	uint32_t number;
	struct pp_cost cost;
};

struct pp_annotated_file {
	const char *name; /* as the frames have it */
	const struct pp_source_file *source;
	GArray *lines;	   /* struct pp_annotated_line, in order; perhaps with gaps */
	uint64_t weight;   /* roughly the total of its lines */
	uint32_t left_out; /* lines */
};

struct pp_annotated_block {
	struct pp_listing *listing;
	struct pp_cost cost;
	struct pp_cost
		*costs; /* by instruction; NULL if the listing has a problem or is left out */
};

/* Its costs are those of `preprof report`: self is where the function is the leaf. */
struct pp_annotated_function {
	uint32_t function;
	struct pp_cost cost;
	GArray *files;		/* struct pp_annotated_file, heaviest first */
	struct pp_cost no_line; /* of the frames that have none */
	GArray *blocks;		/* struct pp_annotated_block, heaviest first */
	GPtrArray *listings;	/* private */
};

/*
 * A struct pp_annotated_function for each chosen function, by total. Those beyond the request's
 * limit have only their cost. Use g_array_unref.
 */
GArray *pp_annotate_functions(const struct pp_annotate_request *request);

#endif
