#include "output/views/event_tables.h"

static const struct pp_short_text unknown = { "?" };

struct pp_short_text pp_known_duration(int64_t ns)
{
	return ns < 0 ? unknown : pp_format_duration(ns);
}

struct pp_short_text pp_known_size(int64_t bytes)
{
	return bytes < 0 ? unknown : pp_format_size(bytes);
}

struct pp_short_text pp_known_count(int64_t count)
{
	return count < 0 ? unknown : pp_format_count(count);
}

const char *pp_known_text(const char *text)
{
	return *text ? text : unknown.text;
}

static double ms_since_origin(const struct pp_profile *profile, uint64_t time_ns)
{
	return (double)(int64_t)(time_ns - profile->origin_ns) / 1e6;
}

struct pp_short_text pp_since_origin(const struct pp_profile *profile, uint64_t time_ns)
{
	struct pp_short_text since;

	g_snprintf(since.text, sizeof(since.text), "%.3fs",
		   ms_since_origin(profile, time_ns) / 1000);
	return since;
}

void pp_json_set_known(json_t *object, const char *key, int64_t value)
{
	json_object_set_new(object, key, value < 0 ? json_null() : json_integer(value));
}

void pp_json_set_known_ms(json_t *object, const char *key, int64_t ns)
{
	json_object_set_new(object, key, ns < 0 ? json_null() : json_real((double)ns / 1e6));
}

void pp_json_set_known_text(json_t *object, const char *key, const char *text)
{
	json_object_set_new(object, key, *text ? pp_json_text(text) : json_null());
}

json_t *pp_json_event(const struct pp_profile *profile, uint32_t process, uint64_t start_ns)
{
	return json_pack("{sIsf}", "pid", (json_int_t)pp_profile_process(profile, process)->pid,
			 "start_ms", ms_since_origin(profile, start_ns));
}

void pp_tally_print(const struct pp_tally *tally, const struct pp_tally_layout *layout, size_t rows,
		    const struct pp_terminal *terminal)
{
	g_autoptr(pp_table) table = pp_table_create();
	const char *const titles[] = { layout->time, layout->bytes, layout->count };
	size_t shown = rows == 0 ? tally->rows->len : MIN(rows, tally->rows->len);

	if (shown == 0)
		return;
	for (size_t column = 0; column < G_N_ELEMENTS(titles); column++)
		if (titles[column])
			pp_table_column(table, titles[column], PP_COLUMN_NUMBER);
	pp_table_column(table, layout->name, PP_COLUMN_TEXT);
	for (size_t i = 0; i < shown; i++) {
		const struct pp_tally_row *row = tally->rows->pdata[i];
		const struct pp_short_text cells[] = { pp_known_duration(row->ns),
						       pp_known_size(row->bytes),
						       pp_format_count(row->count) };

		for (size_t column = 0; column < G_N_ELEMENTS(titles); column++)
			if (titles[column])
				pp_table_cell(table, cells[column].text);
		pp_table_cell(table, pp_known_text(row->name));
	}
	pp_print_heading(terminal, layout->heading);
	pp_table_print(table, terminal);
	if (shown < tally->rows->len)
		pp_print_wrapped(terminal, "", "and %s more",
				 pp_format_count(tally->rows->len - shown).text);
}

void pp_tally_set_json(json_t *object, const struct pp_tally *tally,
		       const struct pp_tally_layout *layout)
{
	json_t *rows = json_array();
	g_autofree char *time_key = g_strconcat(layout->time, "_ms", NULL);

	for (size_t i = 0; i < tally->rows->len; i++) {
		const struct pp_tally_row *row = tally->rows->pdata[i];
		json_t *entry = json_object();

		pp_json_set_known_text(entry, layout->name, row->name);
		if (layout->count)
			pp_json_set_known(entry, layout->count, row->count);
		if (layout->bytes)
			pp_json_set_known(entry, layout->bytes, row->bytes);
		if (layout->time)
			pp_json_set_known_ms(entry, time_key, row->ns);
		json_array_append_new(rows, entry);
	}
	json_object_set_new(object, layout->key, rows);
}

struct sort_field {
	const char *first;
	size_t stride;
};

static int compare_fields(const void *a, const void *b, void *data)
{
	const struct sort_field *field = data;
	int64_t first = *(const int64_t *)(field->first + *(const size_t *)a * field->stride);
	int64_t second = *(const int64_t *)(field->first + *(const size_t *)b * field->stride);

	return (first < second) - (first > second);
}

GArray *pp_largest_rows(GArray *items, size_t offset, size_t rows)
{
	GArray *indexes = g_array_sized_new(false, false, sizeof(size_t), items->len);

	for (size_t i = 0; i < items->len; i++)
		g_array_append_val(indexes, i);
	if (rows == 0 || items->len <= rows)
		return indexes;
	g_array_sort_with_data(
		indexes, compare_fields,
		&(struct sort_field){ items->data + offset, g_array_get_element_size(items) });
	return g_array_set_size(indexes, rows);
}

void pp_print_lost_events(uint64_t count, const struct pp_terminal *terminal)
{
	if (count > 0)
		pp_print_wrapped(terminal, "Note: ",
				 "The runtime dropped %s, so these figures may be too low.",
				 pp_plural(count, "event", "events").text);
}
