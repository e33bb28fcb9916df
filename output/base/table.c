#include "output/base/table.h"

enum { GAP = 2, NARROWEST_TEXT = 8, NARROWEST_OPTIONAL = 14, LEGIBLE_SUBJECT = 26 };

struct table_column {
	enum pp_column kind;
	size_t width;
	bool is_left_out;
};

struct pp_table {
	GArray *columns;
	GPtrArray *cells;     /* clean text; the first row has the titles */
	GHashTable *stressed; /* the numbers of rows */
	bool has_titles;
	char **droppable;
};

struct pp_table *pp_table_create(void)
{
	struct pp_table *table = g_new0(struct pp_table, 1);

	table->columns = g_array_new(false, false, sizeof(struct table_column));
	table->cells = g_ptr_array_new_with_free_func(g_free);
	table->stressed = g_hash_table_new(NULL, NULL);
	return table;
}

void pp_table_destroy(struct pp_table *table)
{
	g_array_unref(table->columns);
	g_ptr_array_unref(table->cells);
	g_hash_table_unref(table->stressed);
	g_strfreev(table->droppable);
	g_free(table);
}

void pp_table_column(struct pp_table *table, const char *title, enum pp_column kind)
{
	g_array_append_vals(table->columns, &(struct table_column){ .kind = kind }, 1);
	pp_table_cell(table, title);
	table->has_titles |= *title != '\0';
}

void pp_table_set_droppable(struct pp_table *table, const char *titles)
{
	table->droppable = g_strsplit(titles, ",", 0);
}

void pp_table_cell(struct pp_table *table, const char *text)
{
	struct table_column *column = &g_array_index(table->columns, struct table_column,
						     table->cells->len % table->columns->len);
	char *clean = pp_text_clean(text);
	size_t width = pp_text_width(clean);

	column->width = MAX(column->width, width);
	g_ptr_array_add(table->cells, clean);
}

void pp_table_cellf(struct pp_table *table, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	pp_table_cell(table, text);
}

void pp_table_stress_row(struct pp_table *table)
{
	g_hash_table_add(table->stressed,
			 GUINT_TO_POINTER((table->cells->len - 1) / table->columns->len));
}

static bool can_narrow(struct table_column column)
{
	return column.kind >= PP_COLUMN_TEXT && column.width > NARROWEST_TEXT;
}

/*
 * The text column to narrow next. The last column names what the row is about, so it may stay up to
 * three times as wide as another.
 */
static struct table_column *find_widest(struct table_column *columns, size_t count)
{
	struct table_column *widest = NULL;
	size_t most = 0;

	for (size_t i = 0; i < count; i++) {
		size_t claim = columns[i].width * (i + 1 < count ? 3 : 1);

		if (can_narrow(columns[i]) && claim > most) {
			widest = &columns[i];
			most = claim;
		}
	}
	return widest;
}

/*
 * Narrow the widest text column, a character at a time, until the table fits. Returns an optional
 * column that became too narrow and should be dropped, or NULL.
 */
static struct table_column *fit(struct table_column *columns, size_t count, size_t width)
{
	size_t used = 0;

	for (size_t i = 0; i < count; i++) {
		if (can_narrow(columns[i]))
			columns[i].width = MIN(columns[i].width, width);
		used += columns[i].is_left_out ? 0 : columns[i].width + GAP;
	}
	for (struct table_column *widest;
	     used > width + GAP && (widest = find_widest(columns, count)); used--) {
		if (widest->kind == PP_COLUMN_OPTIONAL && widest->width <= NARROWEST_OPTIONAL)
			return widest;
		widest->width--;
	}
	return NULL;
}

/* The least width at which the text can still be read. */
static size_t legible_width(const struct table_column *columns, size_t count)
{
	size_t used = 0;

	for (size_t i = 0; i < count; i++) {
		size_t enough = i + 1 < count ? NARROWEST_OPTIONAL : LEGIBLE_SUBJECT;

		if (!columns[i].is_left_out && columns[i].kind != PP_COLUMN_OPTIONAL)
			used += GAP + (can_narrow(columns[i]) ? MIN(columns[i].width, enough)
							      : columns[i].width);
	}
	return used - GAP;
}

/* Drop the droppable columns until the rest is legible, and add their titles to `missing`. */
static void drop_columns(const struct pp_table *table, struct table_column *columns, size_t width,
			 GString *missing)
{
	size_t count = table->columns->len;

	for (char **title = table->droppable;
	     title && *title && legible_width(columns, count) > width; title++) {
		bool is_there = false;

		for (size_t i = 0; i < count; i++)
			if (g_str_equal(table->cells->pdata[i], *title)) {
				columns[i] = (struct table_column){ .is_left_out = true };
				is_there = true;
			}
		if (is_there)
			g_string_append_printf(missing, "%s%s", missing->len ? ", " : "", *title);
	}
}

static struct table_column *lay_out(const struct pp_table *table, size_t width, GString *missing)
{
	size_t count = table->columns->len;
	struct table_column *columns = g_memdup2(table->columns->data, count * sizeof(*columns));

	if (width > 0)
		drop_columns(table, columns, width, missing);
	for (struct table_column *dropped; width > 0 && (dropped = fit(columns, count, width));) {
		*dropped = (struct table_column){ .is_left_out = true };
		for (size_t i = 0; i < count; i++)
			if (!columns[i].is_left_out)
				columns[i] = g_array_index(table->columns, struct table_column, i);
	}
	return columns;
}

static void append_cell(GString *line, const char *cell, struct table_column column)
{
	g_autofree char *text = pp_text_shorten(cell, column.width);
	int padding = (int)(column.width - pp_text_width(text));
	int before = column.kind == PP_COLUMN_NUMBER ? padding : 0;

	g_string_append_printf(line, "%*s%s%*s", before, "", text, padding - before + GAP, "");
}

void pp_table_print(const struct pp_table *table, const struct pp_terminal *terminal)
{
	size_t count = table->columns->len;
	g_autoptr(GString) missing = g_string_new(NULL);
	g_autofree struct table_column *columns = lay_out(table, terminal->width, missing);
	g_autoptr(GString) line = g_string_new(NULL);

	for (size_t first = table->has_titles ? 0 : count; first < table->cells->len;
	     first += count) {
		bool is_stressed =
			g_hash_table_contains(table->stressed, GSIZE_TO_POINTER(first / count));

		g_string_truncate(line, 0);
		for (size_t i = 0; i < count && first + i < table->cells->len; i++)
			if (!columns[i].is_left_out)
				append_cell(line, table->cells->pdata[first + i], columns[i]);
		g_strchomp(line->str);
		if (terminal->is_styled && (first == 0 || is_stressed))
			fprintf(terminal->out, "\033[%dm%s\033[0m\n", is_stressed ? 1 : 2,
				line->str);
		else
			fprintf(terminal->out, "%s\n", line->str);
	}
	if (missing->len > 0)
		pp_print_wrapped(terminal, "", "A wider terminal, or a pipe, also gets: %s.",
				 missing->str);
}
