#include "output/table.h"

enum { GAP = 2, NARROWEST_TEXT = 8 };

struct column {
	enum pp_column kind;
	size_t width;
};

struct pp_table {
	GArray *columns;
	GPtrArray *cells; /* clean text; the first row has the titles */
	bool has_titles;
};

struct pp_table *pp_table_create(void)
{
	struct pp_table *table = g_new0(struct pp_table, 1);

	table->columns = g_array_new(false, false, sizeof(struct column));
	table->cells = g_ptr_array_new_with_free_func(g_free);
	return table;
}

void pp_table_destroy(struct pp_table *table)
{
	g_array_unref(table->columns);
	g_ptr_array_unref(table->cells);
	g_free(table);
}

void pp_table_column(struct pp_table *table, const char *title, enum pp_column kind)
{
	g_array_append_vals(table->columns, &(struct column){ .kind = kind }, 1);
	pp_table_cell(table, title);
	table->has_titles |= *title != '\0';
}

void pp_table_cell(struct pp_table *table, const char *text)
{
	struct column *column = &g_array_index(table->columns, struct column,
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

/* Narrow the widest text, again and again, until all fits. The last column counts as a third. */
static void fit(struct column *columns, size_t count, size_t width)
{
	size_t used = GAP * (count - 1);

	for (size_t i = 0; i < count; i++) {
		if (columns[i].kind == PP_COLUMN_TEXT)
			columns[i].width = MIN(columns[i].width, width);
		used += columns[i].width;
	}
	for (; used > width; used--) {
		struct column *widest = NULL;
		size_t most = 0;

		for (size_t i = 0; i < count; i++) {
			size_t claim = columns[i].width * (i + 1 < count ? 3 : 1);

			if (columns[i].kind == PP_COLUMN_TEXT &&
			    columns[i].width > NARROWEST_TEXT && claim > most) {
				widest = &columns[i];
				most = claim;
			}
		}
		if (!widest)
			return;
		widest->width--;
	}
}

static void append_cell(GString *line, const char *cell, struct column column)
{
	g_autofree char *text = pp_text_shorten(cell, column.width);
	int padding = (int)(column.width - pp_text_width(text));
	int before = column.kind == PP_COLUMN_NUMBER ? padding : 0;

	g_string_append_printf(line, "%*s%s%*s", before, "", text, padding - before + GAP, "");
}

void pp_table_print(const struct pp_table *table, const struct pp_terminal *terminal)
{
	size_t count = table->columns->len;
	g_autofree struct column *columns =
		g_memdup2(table->columns->data, count * sizeof(*columns));
	g_autoptr(GString) line = g_string_new(NULL);

	if (terminal->width > 0 && count > 0)
		fit(columns, count, terminal->width);
	for (size_t first = table->has_titles ? 0 : count; first < table->cells->len;
	     first += count) {
		bool is_marked = first == 0 && terminal->is_styled;

		g_string_truncate(line, 0);
		for (size_t i = 0; i < count && first + i < table->cells->len; i++)
			append_cell(line, table->cells->pdata[first + i], columns[i]);
		fprintf(terminal->out, is_marked ? "\033[2m%s\033[0m\n" : "%s\n",
			g_strchomp(line->str));
	}
}
