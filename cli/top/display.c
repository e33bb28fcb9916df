#include "cli/top/display.h"

#include <stdlib.h>

enum { ESCAPE = 27, CONTROL_L = 12 };

static const char help[] =
	"Self is the time in a function itself, and total the time in it and all that it calls.\n"
	"\n"
	"  s, t, n       Sort functions by self time, total time or name\n"
	"  Tab           Go from the functions to the threads, and back\n"
	"  Up, Down      Move; also k, j, PageUp, PageDown, Home and End\n"
	"  Enter         Show the functions of the thread under the cursor\n"
	"  a, Esc        Show those of all threads again\n"
	"  p, Space      Pause the display, or resume it; sampling goes on\n"
	"  r             Reset: forget the samples so far\n"
	"  w             Warnings and notes, in full\n"
	"  o             The latest output of a program that top started\n"
	"  h, ?          This help\n"
	"  q, Ctrl-C     Quit; a program that top started is ended\n";

/* Collects what a view prints, to put it on the screen line by line. */
struct line_buffer {
	struct pp_terminal terminal;
	char *text;
	size_t size;
};

static void buffer_open(struct line_buffer *buffer, const struct pp_screen *screen)
{
	buffer->terminal =
		(struct pp_terminal){ .out = open_memstream(&buffer->text, &buffer->size),
				      .width = pp_screen_width(screen) };
}

static GStrv buffer_close(struct line_buffer *buffer)
{
	fclose(buffer->terminal.out);

	GStrv lines = g_strsplit(g_strchomp(buffer->text), "\n", -1);

	free(buffer->text);
	return lines;
}

static size_t rows_between(size_t first, size_t end)
{
	return end - MIN(first, end);
}

/* The row of a thread; or the number of rows. */
static size_t find_thread(const struct pp_top_picture *picture, struct pp_thread_key key)
{
	size_t row = 0;

	while (row < picture->threads->len &&
	       !pp_thread_key_equal(pp_top_thread_at(picture, row), key))
		row++;
	return row;
}

static size_t cursor_row(const struct pp_top_display *display)
{
	size_t row = find_thread(display->picture, display->cursor);

	return row < display->picture->threads->len ? row : 0;
}

static char *describe_choice(const struct pp_top_display *display)
{
	const struct pp_top_picture *picture = display->picture;
	size_t row = find_thread(picture, display->chosen);

	if (!display->chosen.tid)
		return g_strdup("all threads");
	if (row == picture->threads->len)
		return g_strdup_printf("thread %u, which has ended", display->chosen.tid);
	uint32_t index = g_array_index(picture->threads, struct pp_rank, row).index;

	return g_strdup_printf("thread %u (%s)", display->chosen.tid,
			       pp_profile_thread(picture->profile, index)->name);
}

/* A table takes two rows more than it lists: its heading, and the titles of its columns. */
static void put_table(struct pp_top_display *display, size_t top, const char *heading,
		      struct pp_row_range rows, size_t count, struct line_buffer *table,
		      bool has_focus, size_t marked)
{
	g_auto(GStrv) lines = buffer_close(table);
	g_autofree char *title =
		count > rows.count && rows.count > 0
			? g_strdup_printf("%s: %zu-%zu of %zu", heading, rows.first + 1,
					  MIN(count, rows.first + rows.count), count)
			: g_strdup(heading);

	pp_screen_put(display->screen, top, has_focus ? PP_LINE_REVERSE : PP_LINE_BOLD, title);
	for (size_t i = 0; lines[i] && i <= rows.count; i++)
		pp_screen_put(display->screen, top + 1 + i,
			      i == 0			     ? PP_LINE_BOLD
			      : rows.first + i - 1 == marked ? PP_LINE_REVERSE
							     : PP_LINE_PLAIN,
			      lines[i]);
}

static void draw_functions(struct pp_top_display *display, size_t top, size_t end)
{
	static const char *const orders[] = { "self time", "total time", "name" };
	g_autofree char *choice = describe_choice(display);
	g_autofree char *heading =
		g_strdup_printf("Functions of %s, by %s", choice, orders[display->order]);
	struct pp_row_range rows = { display->first_function, rows_between(top + 2, end) };
	struct line_buffer table;

	// The table may have become shorter than where it is scrolled to.
	for (;;) {
		buffer_open(&table, display->screen);
		display->function_count = pp_top_print_functions(
			display->picture, display->order, display->chosen, rows, &table.terminal);
		if (rows.first <= rows_between(rows.count, display->function_count))
			break;
		rows.first = rows_between(rows.count, display->function_count);
		g_strfreev(buffer_close(&table));
	}
	display->first_function = rows.first;
	display->function_rows = rows.count;
	put_table(display, top, heading, rows, display->function_count, &table,
		  !display->is_in_threads, SIZE_MAX);
}

static void draw_threads(struct pp_top_display *display, size_t top, size_t end)
{
	size_t count = display->picture->threads->len;
	size_t cursor = display->is_in_threads ? cursor_row(display) : 0;
	struct pp_row_range rows = { display->first_thread, rows_between(top + 2, end) };
	struct line_buffer table;

	rows.first = MIN(MIN(rows.first, cursor), rows_between(rows.count, count));
	rows.first = MAX(rows.first, rows_between(rows.count, cursor + 1));
	display->first_thread = rows.first;
	display->thread_rows = rows.count;
	buffer_open(&table, display->screen);
	pp_top_print_threads(display->picture, rows, &table.terminal);
	put_table(display, top, "Threads", rows, count, &table, display->is_in_threads,
		  display->is_in_threads ? cursor : SIZE_MAX);
}

/* The start of a sentence says more than both of its ends. */
static void put_start(struct pp_screen *screen, size_t row, enum pp_line_style style,
		      const char *text)
{
	struct line_buffer buffer;

	buffer_open(&buffer, screen);
	buffer.terminal.width = MAX(rows_between(strlen(" ..."), buffer.terminal.width), 1);
	pp_print_wrapped(&buffer.terminal, "", "%s", text);

	g_auto(GStrv) lines = buffer_close(&buffer);
	g_autofree char *start =
		g_strconcat(lines[0] ?: "", lines[0] && lines[1] ? " ..." : "", NULL);

	pp_screen_put(screen, row, style, start);
}

static void draw_head(struct pp_top_display *display)
{
	const struct pp_top_picture *picture = display->picture;
	const struct pp_health_notes *notes = picture->notes;
	g_autofree char *summary = pp_top_summary(picture);
	g_autofree char *title = g_strconcat(display->is_paused ? "[paused] " : "",
					     pp_profile_title(picture->profile), NULL);

	pp_screen_put(display->screen, 0, PP_LINE_BOLD, title);
	pp_screen_put(display->screen, 1, PP_LINE_PLAIN, summary);
	if (notes->sentences->len == 0)
		return;
	g_autofree char *first =
		g_strdup_printf("%s 1 of %u (w): %s", notes->serious > 0 ? "Warning" : "Note",
				notes->sentences->len, (const char *)notes->sentences->pdata[0]);

	put_start(display->screen, 2, notes->serious > 0 ? PP_LINE_BOLD : PP_LINE_PLAIN, first);
}

/* The threads get up to a third of the room. A small screen has only the table with the focus. */
static void draw_tables(struct pp_top_display *display, size_t end)
{
	enum { HEAD_ROWS = 3, LEAST_ROWS_FOR_BOTH = 12 };
	size_t room = rows_between(HEAD_ROWS, end);
	size_t threads_top = end - MIN(room / 3, display->picture->threads->len + 2);

	draw_head(display);
	if (room >= LEAST_ROWS_FOR_BOTH) {
		draw_functions(display, HEAD_ROWS, threads_top - 1);
		draw_threads(display, threads_top, end);
	} else if (display->is_in_threads) {
		draw_threads(display, HEAD_ROWS, end);
	} else {
		draw_functions(display, HEAD_ROWS, end);
	}
}

static void print_notes(const struct pp_top_picture *picture, const struct pp_terminal *terminal)
{
	const struct pp_health_notes *notes = picture ? picture->notes : NULL;

	if (!notes || notes->sentences->len == 0)
		fputs("There is nothing to warn of.\n", terminal->out);
	for (size_t i = 0; notes && i < notes->sentences->len; i++)
		pp_print_wrapped(terminal, i < notes->serious ? "Warning: " : "Note: ", "%s",
				 (const char *)notes->sentences->pdata[i]);
}

static void print_output(const GString *output, size_t rows, FILE *out)
{
	enum { MOST_BYTES = 64 << 10 };
	const char *end = output ? output->str + output->len : NULL, *start = end;

	if (!output || output->len == 0) {
		fputs(output ? "The program has written nothing here.\n"
			     : "Only a program that top starts has its output here.\n",
		      out);
		return;
	}
	while (start > output->str && end - start < MOST_BYTES &&
	       (start == end || start[-1] != '\n' || --rows > 0))
		start--;
	for (; start < end; start++)
		fputc(*start == '\t' || *start == '\0' ? ' ' : *start, out);
}

static void draw_page(struct pp_top_display *display, size_t end)
{
	static const char *const titles[] = { [PP_PAGE_HELP] = "Keys",
					      [PP_PAGE_NOTES] = "Warnings and notes",
					      [PP_PAGE_OUTPUT] = "The program's latest output" };
	size_t rows = MAX(rows_between(1, end), 1);
	struct line_buffer page;

	buffer_open(&page, display->screen);
	if (display->page == PP_PAGE_HELP)
		fputs(help, page.terminal.out);
	else if (display->page == PP_PAGE_NOTES)
		print_notes(display->picture, &page.terminal);
	else
		print_output(display->output, rows, page.terminal.out);

	g_auto(GStrv) lines = buffer_close(&page);

	display->first_line = MIN(display->first_line, rows_between(rows, g_strv_length(lines)));
	pp_screen_put(display->screen, 0, PP_LINE_BOLD, titles[display->page]);
	for (size_t i = 0; i < rows && lines[display->first_line + i]; i++)
		pp_screen_put(display->screen, 1 + i, PP_LINE_PLAIN,
			      lines[display->first_line + i]);
}

static void draw_keys(struct pp_top_display *display, size_t row)
{
	static const char *const keys[] = { "q quit",  "h help",       "p pause",
					    "s self",  "t total",      "Tab threads",
					    "r reset", "Enter choose", "a all" };
	g_autoptr(GString) line = g_string_new(NULL);
	size_t width = pp_screen_width(display->screen);

	if (display->page != PP_PAGE_TABLES)
		g_string_append(line, "Esc back  Up, Down scroll");
	for (size_t i = 0; display->page == PP_PAGE_TABLES && i < G_N_ELEMENTS(keys); i++)
		if (line->len + strlen(keys[i]) <= width)
			g_string_append_printf(line, "%s  ", keys[i]);
	// Whatever else did not fit has run into this row.
	g_autofree char *padded = g_strdup_printf("%-*s", (int)width, g_strchomp(line->str));

	pp_screen_put(display->screen, row, PP_LINE_REVERSE, padded);
}

void pp_top_display_draw(struct pp_top_display *display)
{
	size_t last_row = rows_between(1, pp_screen_height(display->screen));

	pp_screen_clear(display->screen);
	if (display->page != PP_PAGE_TABLES)
		draw_page(display, last_row);
	else if (display->picture)
		draw_tables(display, last_row);
	else
		pp_screen_put(display->screen, 0, PP_LINE_PLAIN,
			      display->is_paused ? "[paused]" : "Waiting for samples and symbols");
	draw_keys(display, last_row);
	pp_screen_update(display->screen);
}

/* Where a key leads from `place`, among `count` rows of which `page` are shown. */
static size_t moved(size_t place, int key, size_t page, size_t count)
{
	size_t last = rows_between(1, count);

	switch (key) {
	case PP_KEY_UP:
	case 'k':
		return rows_between(1, place);
	case PP_KEY_DOWN:
	case 'j':
		return MIN(place + 1, last);
	case PP_KEY_PAGE_UP:
		return rows_between(page, place);
	case PP_KEY_PAGE_DOWN:
		return MIN(place + page, last);
	case PP_KEY_HOME:
		return 0;
	case PP_KEY_END:
		return last;
	default:
		return place;
	}
}

static void move(struct pp_top_display *display, int key)
{
	const struct pp_top_picture *picture = display->picture;

	if (display->page != PP_PAGE_TABLES)
		display->first_line =
			moved(display->first_line, key,
			      rows_between(2, pp_screen_height(display->screen)), UINT32_MAX);
	else if (!display->is_in_threads)
		display->first_function = moved(display->first_function, key,
						display->function_rows, display->function_count);
	else if (picture && picture->threads->len > 0)
		display->cursor = pp_top_thread_at(picture, moved(cursor_row(display), key,
								  display->thread_rows,
								  picture->threads->len));
}

static void turn_to(struct pp_top_display *display, enum pp_top_page page)
{
	display->page = display->page == page ? PP_PAGE_TABLES : page;
	display->first_line = 0;
}

static void show_functions(struct pp_top_display *display, enum pp_top_order order,
			   struct pp_thread_key thread)
{
	display->page = PP_PAGE_TABLES;
	display->order = order;
	display->chosen = thread;
	display->first_function = 0;
}

static void press_in_tables(struct pp_top_display *display, int key)
{
	if (key == '\t')
		display->is_in_threads = !display->is_in_threads;
	move(display, key);
	if (key == '\n' && display->is_in_threads)
		show_functions(display, display->order, display->cursor);
	if (key == ESCAPE || key == 'a')
		show_functions(display, display->order, (struct pp_thread_key){ 0 });
}

enum pp_top_request pp_top_display_press(struct pp_top_display *display, int key)
{
	switch (key < PP_KEY_NONE ? g_ascii_tolower((char)key) : key) {
	case 'q':
		if (display->page == PP_PAGE_TABLES)
			return PP_TOP_QUIT;
		turn_to(display, PP_PAGE_TABLES);
		break;
	case 'r':
		display->is_paused = false;
		return PP_TOP_RESET;
	case 'p':
	case ' ':
		display->is_paused = !display->is_paused;
		break;
	case 's':
		show_functions(display, PP_TOP_BY_SELF, display->chosen);
		break;
	case 't':
		show_functions(display, PP_TOP_BY_TOTAL, display->chosen);
		break;
	case 'n':
		show_functions(display, PP_TOP_BY_NAME, display->chosen);
		break;
	case 'h':
	case '?':
		turn_to(display, PP_PAGE_HELP);
		break;
	case 'w':
		turn_to(display, PP_PAGE_NOTES);
		break;
	case 'o':
		turn_to(display, PP_PAGE_OUTPUT);
		break;
	case CONTROL_L:
		pp_screen_refit(display->screen);
		break;
	default:
		if (display->page == PP_PAGE_TABLES)
			press_in_tables(display, key);
		else if (key == ESCAPE || key == '\n')
			turn_to(display, PP_PAGE_TABLES);
		else
			move(display, key);
	}
	return PP_TOP_GO_ON;
}
