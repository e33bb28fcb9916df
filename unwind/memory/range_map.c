/*
 * A skip list of disjoint ranges. Memory is never unmapped and never changes its type, so a reader
 * that strays into a recycled node reads nothing harmful, and `removals` tells it to try again.
 */
#include "unwind/memory/range_map.h"

#include <stdatomic.h>

enum {
	MAX_HEIGHT = 12,
	CHUNK_BYTES = 64 << 10,
	MIN_TABLE_BYTES = 64,
	TABLE_CLASSES = 20,
	MAX_READ_STEPS = 1024,
	MAX_READ_TRIES = 4,
};

/* Holds MIN_TABLE_BYTES << size_class. */
struct table {
	struct table *next_free;
	uint32_t size_class;
	atomic_uint size;
	uint8_t bytes[];
};

typedef _Atomic(struct node *) link_t;

struct node {
	_Atomic uint64_t start_avma, end_avma;
	_Atomic(struct table *) table;
	unsigned height;
	link_t next[];
};

static struct {
	atomic_uint epoch, removals;
	link_t head[MAX_HEIGHT];
	/* The rest is the writer's. */
	struct node *free_nodes[MAX_HEIGHT + 1];
	struct table *free_tables[TABLE_CLASSES];
	uint8_t *chunk;
	size_t chunk_left;
	uint64_t nodes_made;
} list;

static void *carve(size_t size, pp_allocate_fn *allocate)
{
	if (size >= CHUNK_BYTES)
		return allocate(size);
	if (size > list.chunk_left) {
		list.chunk = allocate(CHUNK_BYTES);
		list.chunk_left = list.chunk ? CHUNK_BYTES : 0;
		if (!list.chunk)
			return NULL;
	}
	list.chunk_left -= size;
	return list.chunk + list.chunk_left;
}

/* A multiplication alone is too regular: heights would follow the addresses of some patterns. */
static uint64_t scramble(uint64_t value)
{
	for (unsigned round = 0; round < 3; round++)
		value = (value ^ value >> 31) * UINT64_C(0x9e3779b97f4a7c15);
	return value;
}

static struct node *make_node(pp_allocate_fn *allocate)
{
	/* A quarter of the nodes of each level reach the next. */
	uint64_t random = scramble(++list.nodes_made);
	unsigned height = 1 + __builtin_clzll(random | UINT64_C(1) << (65 - 2 * MAX_HEIGHT)) / 2;
	struct node *node = list.free_nodes[height];

	if (node)
		list.free_nodes[height] = node->next[0];
	else if ((node = carve(sizeof(*node) + height * sizeof(link_t), allocate)))
		node->height = height;
	return node;
}

/* NULL if there is no .eh_frame in the record, or no room for it. */
static struct table *make_table(struct pp_bytes unwinding, pp_allocate_fn *allocate)
{
	struct pp_cursor record = pp_cursor_over(unwinding.data, unwinding.size);
	uint64_t total_size = pp_cursor_u64(&record);
	uint64_t hdr_size = pp_cursor_u64(&record);
	unsigned size_class = 0;

	pp_cursor_u64(&record); /* how much of it is mapped */
	struct pp_bytes frames = pp_cursor_take(&record, total_size - hdr_size);

	while (size_class < TABLE_CLASSES && frames.size > (size_t)MIN_TABLE_BYTES << size_class)
		size_class++;
	if (frames.size == 0 || size_class == TABLE_CLASSES)
		return NULL;
	struct table *table = list.free_tables[size_class];

	if (table)
		list.free_tables[size_class] = table->next_free;
	else if (!(table = carve(sizeof(*table) + (MIN_TABLE_BYTES << size_class), allocate)))
		return NULL;
	table->size_class = size_class;
	table->size = frames.size;
	__builtin_memcpy(table->bytes, frames.data, frames.size);
	return table;
}

static void free_table(struct table *table)
{
	if (table) {
		table->next_free = list.free_tables[table->size_class];
		list.free_tables[table->size_class] = table;
	}
}

/*
 * The first node that ends after `avma`, and at each level the link that leads past those that
 * do not.
 */
static struct node *seek(uint64_t avma, link_t *links_ret[MAX_HEIGHT])
{
	link_t *links = list.head;
	struct node *node = NULL;
	unsigned steps = 0;

	for (int level = MAX_HEIGHT - 1; level >= 0; level--) {
		while ((node = links[level]) && node->end_avma <= avma) {
			/* Only a reader can be led in circles. */
			if (!links_ret && ++steps == MAX_READ_STEPS)
				return NULL;
			links = node->next;
		}
		if (links_ret)
			links_ret[level] = &links[level];
	}
	return node;
}

/* Returns the node's table, which passes to the caller. */
static struct table *unlink_node(struct node *node, link_t *links[MAX_HEIGHT])
{
	for (unsigned level = node->height; level-- > 0;)
		*links[level] = node->next[level];
	list.removals++;
	node->next[0] = list.free_nodes[node->height];
	list.free_nodes[node->height] = node;
	return node->table;
}

static bool insert(uint64_t avma, uint64_t size, struct table *table, pp_allocate_fn *allocate)
{
	link_t *links[MAX_HEIGHT];
	struct node *node = NULL;

	if (avma + size > avma) {
		while ((node = seek(avma, links)) && node->start_avma < avma + size)
			free_table(unlink_node(node, links));
		node = make_node(allocate);
	}
	if (node) {
		node->start_avma = avma;
		node->end_avma = avma + size;
		node->table = table;
		for (unsigned level = 0; level < node->height; level++) {
			node->next[level] = *links[level];
			*links[level] = node;
		}
	} else {
		free_table(table);
	}
	list.epoch++;
	return node != NULL;
}

bool pp_jit_code_add(uint64_t avma, uint64_t size, struct pp_bytes unwinding,
		     pp_allocate_fn *allocate)
{
	return insert(avma, size, make_table(unwinding, allocate), allocate);
}

bool pp_jit_code_move(uint64_t avma, uint64_t new_avma, pp_allocate_fn *allocate)
{
	link_t *links[MAX_HEIGHT];
	struct node *node = seek(avma, links);

	if (!node || node->start_avma != avma)
		return false;
	uint64_t size = node->end_avma - avma;

	return insert(new_avma, size, unlink_node(node, links), allocate);
}

void pp_jit_code_remove(uint64_t avma)
{
	link_t *links[MAX_HEIGHT];
	struct node *node = seek(avma, links);

	if (node && node->start_avma == avma)
		free_table(unlink_node(node, links));
	list.epoch++;
}

static bool read_code(uint64_t avma, struct pp_jit_range *code_ret)
{
	struct node *node = seek(avma, NULL);

	if (!node)
		return false;
	*code_ret = (struct pp_jit_range){ node->start_avma, node->end_avma, { 0 } };
	struct table *table = node->table;
	uint64_t padded_size = (code_ret->end_avma - code_ret->start_avma + 7) & ~UINT64_C(7);

	if (table)
		code_ret->eh_frame =
			(struct pp_view){ table->bytes, code_ret->start_avma + padded_size,
					  table->size };
	return code_ret->start_avma <= avma;
}

bool pp_jit_code_find(uint64_t avma, struct pp_jit_range *code_ret)
{
	for (unsigned i = 0; i < MAX_READ_TRIES; i++) {
		unsigned removals = list.removals;
		bool found = read_code(avma, code_ret);

		if (list.removals == removals)
			return found;
	}
	return false;
}

uint32_t pp_jit_code_epoch(void)
{
	return list.epoch;
}

uint32_t pp_jit_code_removals(void)
{
	return list.removals;
}
