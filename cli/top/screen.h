/*
 * A terminal as a screen of lines, through ncurses. A guardian puts the terminal back as it was if
 * this process dies with the screen open. The caller must block SIGWINCH, SIGTSTP and the signals
 * that end a process, and act on them itself.
 */
#ifndef PP_CLI_TOP_SCREEN_H
#define PP_CLI_TOP_SCREEN_H

#include <stdbool.h>
#include <stdio.h>

/* A key is an ASCII character or one of these. */
enum pp_key {
	PP_KEY_NONE = 256,
	PP_KEY_UP,
	PP_KEY_DOWN,
	PP_KEY_PAGE_UP,
	PP_KEY_PAGE_DOWN,
	PP_KEY_HOME,
	PP_KEY_END,
	PP_KEY_OTHER,
};

enum pp_line_style { PP_LINE_PLAIN, PP_LINE_BOLD, PP_LINE_REVERSE };

/* Whether `out` is a terminal that is known to ncurses and can move its cursor. */
bool pp_screen_is_possible(FILE *out);

/* NULL if there is no way to read its keys. */
struct pp_screen *pp_screen_open(FILE *out);
void pp_screen_close(struct pp_screen *screen);

/* Give the terminal back, and stop this process until it is continued. */
void pp_screen_suspend(struct pp_screen *screen);

/* Take the terminal's present size, and draw all of it at the next update. */
void pp_screen_refit(struct pp_screen *screen);

size_t pp_screen_width(const struct pp_screen *screen);
size_t pp_screen_height(const struct pp_screen *screen);

/* Readable when a key has come. */
int pp_screen_descriptor(const struct pp_screen *screen);

/* Does not wait. */
int pp_screen_key(struct pp_screen *screen);

/* `text` may hold any bytes. It is shortened to fit, and a row that is not there is ignored. */
void pp_screen_put(struct pp_screen *screen, size_t row, enum pp_line_style style,
		   const char *text);

/* Drawing is: clear, put rows, update. */
void pp_screen_clear(struct pp_screen *screen);
void pp_screen_update(struct pp_screen *screen);

#endif
