/* Gathering what DWARF says of the text of source files, as struct pp_source_facts. */
#ifndef PP_SYMBOLIZE_SOURCE_SURVEY_H
#define PP_SYMBOLIZE_SOURCE_SURVEY_H

#include <elfutils/libdw.h>

#include "symbolize/symbolize.h"

struct pp_source_survey;

/* The DWARF that it is given must outlive it. */
struct pp_source_survey *pp_source_survey_create(void);
void pp_source_survey_destroy(struct pp_source_survey *survey);

/*
 * Add the checksums of the line table of `unit`, and the marks of `function`, which may be NULL.
 * `tree` is the unit that has the function: `unit` again, or its split unit. What has been added
 * before costs nothing.
 */
void pp_source_survey_add(struct pp_source_survey *survey, Dwarf_Die *unit, Dwarf_Die *tree,
			  Dwarf_Die *function);

/* NULL if nothing is known of the file. */
const struct pp_source_facts *pp_source_survey_find(struct pp_source_survey *survey,
						    const char *path);

/* The path that frames have for a file in the line table of `unit`. Free with g_free. */
char *pp_source_path(Dwarf_Die *unit, const char *file);

#endif
