/* The instructions of the heaviest functions, for output/page/instructions.js. */
#ifndef PP_OUTPUT_HTML_PAGE_CODE_H
#define PP_OUTPUT_HTML_PAGE_CODE_H

#include "analyze/model/profile.h"
#include "output/base/json.h"

/* The document's "code". Rows are numbered through all its blocks, from 1 on. */
struct pp_page_code {
	json_t *blocks;
	uint32_t rows;
};

/* Add the profile's. Returns for each frame the number of its row, or 0. Free with g_free. */
uint32_t *pp_page_code_add(struct pp_page_code *code, const struct pp_profile *profile);

#endif
