/*
 * Putting together an interactive page: the script and style of output/page/, a JSON document, and
 * columns of numbers for all that grows with the samples. output/page/data.js is the other end.
 */
#ifndef PP_OUTPUT_HTML_PAGE_H
#define PP_OUTPUT_HTML_PAGE_H

#include <stdbool.h>
#include <stdio.h>

#include "analyze/base/stacks.h"
#include "analyze/model/kind.h"
#include "output/base/json.h"

/* In the order of KINDS in tree.js. */
enum pp_page_kind {
	PP_PAGE_NATIVE,
	PP_PAGE_INLINED,
	PP_PAGE_JIT,
	PP_PAGE_STITCHED,
	PP_PAGE_MARKER,
	PP_PAGE_INFERRED
};

typedef struct pp_page pp_page;
struct pp_page_column;

/* `script` is the module whose main() shows the page, such as "diff.js". */
struct pp_page *pp_page_create(const char *script, const char *title,
			       const struct pp_sample_kind *kind);
void pp_page_destroy(struct pp_page *page);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pp_page, pp_page_destroy)

/* A new SampleKind of data.js. */
json_t *pp_page_kind_json(const struct pp_sample_kind *kind);

/* Add to the document, which takes over `value`. */
void pp_page_set(struct pp_page *page, const char *key, json_t *value);

/* Add a short phrase to the heading. */
void pp_page_add_fact(struct pp_page *page, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Add to the view of the recording's health. */
void pp_page_add_figure(struct pp_page *page, const char *caption, const char *figure);
void pp_page_add_warning(struct pp_page *page, const char *sentence);
void pp_page_add_note(struct pp_page *page, const char *sentence);

/* A new column. Its values must fit 32 bits, unless its name, a constant, ends in a unit. */
struct pp_page_column *pp_page_add_column(struct pp_page *page, const char *name);
/* A new column of weights, of any size. Its name is `stem` and the suffix of the page's unit. */
struct pp_page_column *pp_page_add_weights(struct pp_page *page, const char *stem);

void pp_page_put(struct pp_page_column *column, uint64_t value);

/* A place in a function. */
struct pp_page_location {
	uint32_t function;
	enum pp_page_kind kind;
	const char *file;
	uint32_t line;
	uint32_t source, instruction; /* numbers of page_source.h and page_code.h, or 0 */
	bool is_inlined;	      /* whatever its kind */
};

/* What the switches of choice.js go by. */
enum pp_page_trait { PP_PAGE_IS_LABEL = 1, PP_PAGE_IS_MANAGED = 2 };

struct pp_page_function {
	const char *name, *module;
	const char *plain_name, *module_path; /* may be NULL, on a page without the switches */
	unsigned traits;
};

/* Each returns the next number, from 1 on. Number 0 is the root's. */
uint32_t pp_page_add_function(struct pp_page *page, const struct pp_page_function *function);
uint32_t pp_page_add_location(struct pp_page *page, const struct pp_page_location *location);

/*
 * Add the call tree. `by_frame` has the location of each of its frames, or is NULL if they are
 * locations. Returns the page's number for each stack, its place in preorder. Free it with g_free.
 */
uint32_t *pp_page_add_tree(struct pp_page *page, const struct pp_stacks *tree,
			   const uint32_t *by_frame);

/* The caller checks `out` for errors. */
void pp_page_write(struct pp_page *page, FILE *out);

#endif
