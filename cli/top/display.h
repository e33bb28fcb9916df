/* What the screen of `preprof top` shows, and what its keys do. */
#ifndef PP_CLI_TOP_DISPLAY_H
#define PP_CLI_TOP_DISPLAY_H

#include "cli/top/screen.h"
#include "output/views/top_view.h"

enum pp_top_page { PP_PAGE_TABLES, PP_PAGE_HELP, PP_PAGE_NOTES, PP_PAGE_OUTPUT };

/* It starts as zeros, but for the first three. */
struct pp_top_display {
	struct pp_screen *screen;
	enum pp_top_order order;
	const GString *output; /* the latest of a program's, or NULL if there is no program */

	struct pp_top_picture *picture; /* owned; NULL before the first */
	bool is_paused;

	/* Private. */
	enum pp_top_page page;
	bool is_in_threads;
	struct pp_thread_key chosen, cursor;
	size_t first_function, first_thread, first_line;
	size_t function_rows, thread_rows, function_count; /* as last drawn */
};

void pp_top_display_draw(struct pp_top_display *display);

enum pp_top_request { PP_TOP_GO_ON, PP_TOP_RESET, PP_TOP_QUIT };

/* Act on a key. Draw afterwards. */
enum pp_top_request pp_top_display_press(struct pp_top_display *display, int key);

#endif
