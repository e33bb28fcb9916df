/* Holding the text of a source file against what a binary's debug information says of it. */
#ifndef PP_OUTPUT_SOURCE_SOURCE_MATCH_H
#define PP_OUTPUT_SOURCE_SOURCE_MATCH_H

#include "symbolize/symbolize.h"

/* Lines are cut after this many bytes, and nothing is judged beyond. */
enum { PP_SOURCE_MAX_LINE_SIZE = 1000 };

/* Whether each of the file's checksums is `md5`. */
bool pp_source_checksums_match(const struct pp_source_facts *facts, const uint8_t md5[PP_MD5_SIZE]);

/*
 * The first line at which `lines`, the strings of a file, contradict its marks; or 0. That there is
 * none shows that its code has not moved, but not that its text is the same.
 */
uint32_t pp_source_find_misfit(const struct pp_source_facts *facts, const GPtrArray *lines);

/* Whether `word` is in `text`, and is not part of a longer identifier there. */
bool pp_source_has_word(const char *text, struct pp_bytes word);

#endif
