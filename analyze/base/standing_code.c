#include "analyze/base/standing_code.h"

#include "analyze/base/common.h"
#include "format/stream/decode.h"
#include "format/stream/encode.h"

struct pp_record *pp_record_copy(const struct pp_record *record)
{
	size_t size = pp_stream_record_size(record);
	struct pp_record *copy = g_malloc(sizeof(*copy) + size);
	struct pp_cursor encoded = pp_cursor_over(copy + 1, size);

	pp_stream_put_record((uint8_t *)(copy + 1), record);
	pp_stream_take_record(&encoded, copy);
	return copy;
}

static int compare_addresses(const void *one, const void *other, G_GNUC_UNUSED void *unused)
{
	return PP_COMPARE(GPOINTER_TO_SIZE(one), GPOINTER_TO_SIZE(other));
}

GTree *pp_standing_code_create(void)
{
	return g_tree_new_full(compare_addresses, NULL, NULL, g_free);
}

static bool is_of_module(const struct pp_record *record)
{
	return record->type == PP_RECORD_MODULE || record->type == PP_RECORD_MODULE_UNLOAD;
}

static uint64_t start_of(const struct pp_record *record)
{
	return is_of_module(record) ? record->module.start_avma : record->code.avma;
}

/* The last address that it covers. It covers at least its start. */
static uint64_t last_of(const struct pp_record *record)
{
	uint64_t start = start_of(record);
	uint64_t size = is_of_module(record) ? MAX(record->module.end_avma, start) - start
					     : record->code.size;

	return start + MIN(MAX(size, 1) - 1, UINT64_MAX - start);
}

/* The last record that begins at or below `last` and reaches `first`. */
static struct pp_record *find_in(GTree *code, uint64_t first, uint64_t last)
{
	GTreeNode *above = g_tree_upper_bound(code, GSIZE_TO_POINTER(last));
	GTreeNode *node = above ? g_tree_node_previous(above) : g_tree_node_last(code);

	return node && last_of(g_tree_node_value(node)) >= first ? g_tree_node_value(node) : NULL;
}

const struct pp_record *pp_standing_code_find(GTree *code, uint64_t avma)
{
	return find_in(code, avma, avma);
}

static void load(GTree *code, struct pp_record *record)
{
	for (struct pp_record *old; (old = find_in(code, start_of(record), last_of(record)));)
		g_tree_remove(code, GSIZE_TO_POINTER(start_of(old)));
	g_tree_insert(code, GSIZE_TO_POINTER(start_of(record)), record);
}

static void move(GTree *code, const struct pp_record *record)
{
	void *from = GSIZE_TO_POINTER(record->code.avma);
	struct pp_record *moved = g_tree_lookup(code, from);

	if (!moved) {
		g_tree_remove(code, GSIZE_TO_POINTER(record->code.new_avma));
		return;
	}
	g_tree_steal(code, from);
	moved->time_ns = record->time_ns;
	moved->code.avma = record->code.new_avma;
	moved->code.size = record->code.size ?: moved->code.size;
	load(code, moved);
}

void pp_standing_code_apply(GTree *code, struct pp_record *record)
{
	if (record->type == PP_RECORD_MODULE || record->type == PP_RECORD_CODE_LOAD) {
		load(code, record);
		return;
	}
	if (record->type == PP_RECORD_CODE_MOVE)
		move(code, record);
	else
		g_tree_remove(code, GSIZE_TO_POINTER(start_of(record)));
	g_free(record);
}
