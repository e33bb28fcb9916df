/*
 * A segment tree over the addresses at which items begin and end. Node 1 is the root, node k has
 * the children 2k and 2k + 1, and the leaves follow the inner nodes. An item is listed in the O(log
 * n) nodes that together make up its range, so the items over an address are those listed between
 * its leaf and the root. Each node's list is in time order.
 */
#include "analyze/model/address_map.h"

struct pp_address_map {
	const char *items;
	size_t item_size;
	GArray *edges;	/* uint64_t, rising; leaf i is the addresses from edge i to the next */
	size_t *starts; /* node k's list is entries[starts[k]] up to entries[starts[k + 1]] */
	uint32_t *entries;
};

static const struct pp_address_span *span_at(const struct pp_address_map *map, size_t index)
{
	return (const void *)(map->items + index * map->item_size);
}

static int compare_edges(const void *one, const void *other)
{
	return PP_COMPARE(*(const uint64_t *)one, *(const uint64_t *)other);
}

static void find_edges(struct pp_address_map *map, size_t item_count)
{
	size_t count = 0;

	map->edges = g_array_sized_new(false, false, sizeof(uint64_t), 2 * item_count);
	for (size_t i = 0; i < item_count; i++) {
		g_array_append_vals(map->edges, &span_at(map, i)->start_avma, 1);
		g_array_append_vals(map->edges, &span_at(map, i)->end_avma, 1);
	}
	g_array_sort(map->edges, compare_edges);
	uint64_t *edges = (void *)map->edges->data;

	for (size_t i = 0; i < map->edges->len; i++)
		if (count == 0 || edges[i] != edges[count - 1])
			edges[count++] = edges[i];
	g_array_set_size(map->edges, count);
}

/* The leaf that holds `avma`, or 0, which is no node, if it lies below all. */
static size_t find_leaf(const struct pp_address_map *map, uint64_t avma)
{
	size_t low = 0, high = map->edges->len;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (g_array_index(map->edges, uint64_t, middle) <= avma)
			low = middle + 1;
		else
			high = middle;
	}
	return low > 0 ? map->edges->len + low - 1 : 0;
}

/*
 * Called twice for each pair: first, while `entries` is NULL, to count the length of the node's
 * list, and then to fill that list from its end.
 */
static void list_in(struct pp_address_map *map, size_t node, uint32_t item)
{
	if (map->entries)
		map->entries[--map->starts[node]] = item;
	else
		map->starts[node]++;
}

static void list_all(struct pp_address_map *map, size_t item_count)
{
	for (size_t item = item_count; item-- > 0;) {
		size_t low = find_leaf(map, span_at(map, item)->start_avma);
		size_t high = find_leaf(map, span_at(map, item)->end_avma);

		for (; low < high; low /= 2, high /= 2) {
			if (low & 1)
				list_in(map, low++, item);
			if (high & 1)
				list_in(map, --high, item);
		}
	}
}

struct pp_address_map *pp_address_map_create(GArray *items)
{
	struct pp_address_map *map = g_new0(struct pp_address_map, 1);

	map->items = items->data;
	map->item_size = g_array_get_element_size(items);
	find_edges(map, items->len);
	size_t nodes = 2 * (size_t)map->edges->len;

	map->starts = g_new0(size_t, nodes + 1);
	list_all(map, items->len);
	for (size_t node = 1; node <= nodes; node++)
		map->starts[node] += map->starts[node - 1];
	map->entries = g_new(uint32_t, map->starts[nodes] + 1);
	list_all(map, items->len);
	return map;
}

void pp_address_map_destroy(struct pp_address_map *map)
{
	g_array_unref(map->edges);
	g_free(map->starts);
	g_free(map->entries);
	g_free(map);
}

/* The position in a node's list of the first item that is loaded after `time_ns`. */
static size_t first_after(const struct pp_address_map *map, size_t node, uint64_t time_ns)
{
	size_t low = map->starts[node], high = map->starts[node + 1];

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (span_at(map, map->entries[middle])->from_ns <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const void *pp_address_map_find(const struct pp_address_map *map, uint64_t avma, uint64_t time_ns,
				uint64_t *until_ns)
{
	const struct pp_address_span *last = NULL, *next = NULL;

	for (size_t node = find_leaf(map, avma); node > 0; node /= 2) {
		size_t at = first_after(map, node, time_ns);

		if (at > map->starts[node] && (!last || span_at(map, map->entries[at - 1]) > last))
			last = span_at(map, map->entries[at - 1]);
		if (at < map->starts[node + 1] && (!next || span_at(map, map->entries[at]) < next))
			next = span_at(map, map->entries[at]);
	}
	if (next)
		*until_ns = MIN(*until_ns, next->from_ns);
	if (last && time_ns < last->until_ns) {
		*until_ns = MIN(*until_ns, last->until_ns);
		return last;
	}
	return next && next->is_late ? next : NULL;
}

struct pp_line_reader pp_line_reader_begin(const struct pp_code *code)
{
	return (struct pp_line_reader){ .file = "",
					.rows = pp_cursor_over(code->lines.data, code->lines.size),
					.start_avma = code->span.start_avma };
}

void pp_line_reader_seek(struct pp_line_reader *reader, uint64_t avma)
{
	for (struct pp_cursor rows = reader->rows; rows.left > 0; reader->rows = rows) {
		uint64_t row_offset = pp_cursor_uleb(&rows), row_line = pp_cursor_uleb(&rows);
		struct pp_bytes file = pp_cursor_string(&rows);

		if (rows.failed || row_offset > avma - reader->start_avma)
			break;
		reader->line = row_line;
		reader->file = file.data;
	}
}

uint32_t pp_code_find_line(const struct pp_code *code, uint64_t avma, const char **file_ret)
{
	struct pp_line_reader reader = pp_line_reader_begin(code);

	pp_line_reader_seek(&reader, avma);
	*file_ret = reader.file;
	return reader.line;
}
