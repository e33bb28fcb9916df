/*
 * Finding the same code in the profiles of different builds. A function is known by its name, less
 * the numbers that an edit changes, since addresses, lines and even the names of files change too.
 * Where a run has several of one name, their libraries and files tell them apart, and within a file
 * their order does (analyze/diff/alignment.h). A function without a name matches by its
 * instructions (analyze/diff/twins.h), or else as a part of its library.
 */
#ifndef PP_ANALYZE_DIFF_MATCHING_H
#define PP_ANALYZE_DIFF_MATCHING_H

#include "analyze/diff/libraries.h"

/* A function, or the rest of a library's code. Its texts are from the last run that has it. */
struct pp_match {
	const char *name;   /* "[libfoo.so]" for a library */
	const char *module; /* or "" */
	const char *label;  /* the name, and the module too if another match has that name */
	bool is_library;
};

typedef struct pp_matching {
	GArray *matches; /* struct pp_match, by key */
	struct pp_libraries *libraries;

	/* Private. */
	const GPtrArray *profiles;
	GPtrArray *keys; /* by run: the key of each of its functions */
	GStringChunk *texts;
} pp_matching;

/* Over all the profiles that will be compared. They must outlive it. */
struct pp_matching *pp_matching_create(const GPtrArray *profiles);
void pp_matching_destroy(struct pp_matching *matching);

/* By function of one of the profiles: its key, or PP_NONE if no sample has it. */
const uint32_t *pp_matching_function_keys(const struct pp_matching *matching, size_t run);

/* The key of each frame of one of the profiles; PP_NONE if no sample has it. Free with g_free. */
uint32_t *pp_matching_keys(const struct pp_matching *matching, size_t run);

#endif
