/* The sources under output/page/, as they were when preprof was built. */
#ifndef PP_OUTPUT_HTML_PAGE_FILES_H
#define PP_OUTPUT_HTML_PAGE_FILES_H

struct pp_page_file {
	const char *name; /* "flame.js" */
	const char *text;
};

/* The last has no name. */
extern const struct pp_page_file pp_page_files[];

#endif
