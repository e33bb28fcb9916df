/* How instructions are put in words, for `annotate` and the page. Free each result with g_free. */
#ifndef PP_OUTPUT_VIEWS_INSTRUCTION_WORDS_H
#define PP_OUTPUT_VIEWS_INSTRUCTION_WORDS_H

#include "analyze/code/listing.h"

/* What follows the word "Instructions": "of parse at 0x1160", "inlined into main at 0x1040". */
char *pp_listing_title(const struct pp_listing *listing);

/* "call    0x1030 <memcpy@plt>" */
char *pp_instruction_text(const struct pp_listed_instruction *listed);

/* The inlined function that it is from, as in "push_back, vector.h:12"; or "". */
char *pp_instruction_comment(const struct pp_listed_instruction *listed);

#endif
