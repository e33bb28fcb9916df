/*
 * Finding the same code in the profiles of different builds. Functions match by name alone, since
 * addresses, lines and even the names of files change. Code without names matches by library.
 */
#ifndef PP_ANALYZE_DIFF_MATCHING_H
#define PP_ANALYZE_DIFF_MATCHING_H

#include "analyze/model/profile.h"

/* A function, or all the unnamed code of a library. */
struct pp_match {
	const char *name;   /* "[libfoo.so]" for a library */
	const char *module; /* of the last profile that has it, or "" */
	bool is_library;
};

typedef struct pp_matching {
	GArray *matches;	  /* struct pp_match, by key */
	GHashTable *partly_named; /* libraries that only some runs have symbols for: taken whole */

	/* Private. */
	GHashTable *keys;
	GStringChunk *texts;
	const char *program;
} pp_matching;

/* Over all the profiles that will be compared. They must outlive it. */
struct pp_matching *pp_matching_create(const GPtrArray *profiles);
void pp_matching_destroy(struct pp_matching *matching);

/* The key of each of the profile's frames. Free with g_free. */
uint32_t *pp_matching_keys(struct pp_matching *matching, const struct pp_profile *profile);

#endif
