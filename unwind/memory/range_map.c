/*
 * A skip list. Level 0 links every node in the order of addresses, and each higher level links
 * about a quarter of the nodes of the one below.
 *
 * Readers: memory is never unmapped and never changes its type, nor a node its height, nor a
 * payload its size class. So a reader that strays into a recycled node reads nothing harmful. It
 * then sees that `removals` has risen, as with a seqlock, and tries again.
 *
 * Fork: a node enters or leaves level 0 by one store, so that level is whole at every instant. A
 * child rebuilds the other levels from it, and finishes putting in the `incoming` node.
 */
#include "unwind/memory/range_map.h"

#include "format/hash.h"

enum { LEVELS = PP_RANGE_MAP_LEVELS, MAX_READ_STEPS = 1024, MAX_READ_TRIES = 4 };

/* Small blocks are cut from chunks. The limit keeps a chunk's unused end under a quarter of it. */
enum { CHUNK_BYTES = 64 << 10, MAX_CUT_BYTES = CHUNK_BYTES / 4 };

struct pp_range_payload {
	struct pp_range_payload *next_free;
	uint32_t size_class;
	atomic_uint size;
	uint8_t bytes[];
};

typedef struct pp_range_node *_Atomic link_t;

struct pp_range_node {
	_Atomic uint64_t start_avma, end_avma;
	struct pp_range_payload *_Atomic payload;
	unsigned height;
	link_t next[]; /* one for each level; in a free node, next[0] is the free list */
};

/* Memory */

static void *take_block(struct pp_range_pool *pool, size_t size, pp_allocate_fn *allocate)
{
	if (size > MAX_CUT_BYTES)
		return allocate(size);
	if (size > pool->chunk_left) {
		uint8_t *chunk = allocate(CHUNK_BYTES);

		if (!chunk)
			return NULL;
		pool->chunk = chunk;
		pool->chunk_left = CHUNK_BYTES;
	}
	pool->chunk_left -= size;
	return pool->chunk + pool->chunk_left;
}

/* 16, 32, 48, 64, and from there four to each doubling: 80, 96, 112, 128, 160, 192, ... 64 MB. */
static size_t class_bytes(unsigned size_class)
{
	if (size_class < 4)
		return (size_t)16 * (size_class + 1);
	return (size_t)16 * (5 + size_class % 4) << (size_class / 4 - 1);
}

static struct pp_range_payload *make_payload(struct pp_range_pool *pool, size_t size,
					     pp_allocate_fn *allocate)
{
	unsigned size_class = 0;

	while (class_bytes(size_class) < size)
		size_class++;
	struct pp_range_payload *payload = pool->free_payloads[size_class];

	if (payload)
		pool->free_payloads[size_class] = payload->next_free;
	else if (!(payload =
			   take_block(pool, sizeof(*payload) + class_bytes(size_class), allocate)))
		return NULL;
	payload->size_class = size_class;
	payload->size = size;
	return payload;
}

static void free_payload(struct pp_range_pool *pool, struct pp_range_payload *payload)
{
	if (payload) {
		payload->next_free = pool->free_payloads[payload->size_class];
		pool->free_payloads[payload->size_class] = payload;
	}
}

/* Each pair of leading zero bits in a hash of the node's serial number adds a level. */
static unsigned next_height(struct pp_range_map *map)
{
	uint64_t hash = ++map->nodes_made;

	/* One round is too regular: heights would follow the addresses of some patterns of use. */
	for (unsigned round = 0; round < 3; round++)
		hash = (hash ^ hash >> 31) * PP_GOLDEN_RATIO;
	return 1 + __builtin_clzll(hash | UINT64_C(1) << (65 - 2 * LEVELS)) / 2;
}

static struct pp_range_node *make_node(struct pp_range_map *map, pp_allocate_fn *allocate)
{
	struct pp_range_pool *pool = &map->pool;
	unsigned height = next_height(map);
	struct pp_range_node *node = pool->free_nodes[height - 1];

	if (node)
		pool->free_nodes[height - 1] = node->next[0];
	else if ((node = take_block(pool, sizeof(*node) + height * sizeof(link_t), allocate)))
		node->height = height;
	return node;
}

static void free_node(struct pp_range_pool *pool, struct pp_range_node *node)
{
	node->next[0] = pool->free_nodes[node->height - 1];
	pool->free_nodes[node->height - 1] = node;
}

/* Readers */

static bool read_next(const struct pp_range_map *map, uint64_t avma, struct pp_range *ret)
{
	const link_t *links = map->head;
	const struct pp_range_node *node = NULL;
	unsigned steps = 0;

	for (int level = LEVELS - 1; level >= 0; level--) {
		while ((node = links[level]) && node->end_avma <= avma) {
			/* Recycled nodes can lead in a circle. */
			if (++steps == MAX_READ_STEPS)
				return false;
			links = node->next;
		}
	}
	if (!node)
		return false;
	struct pp_range_payload *payload = node->payload;

	*ret = (struct pp_range){ node->start_avma, node->end_avma, payload ? payload->bytes : NULL,
				  payload ? payload->size : 0 };
	return true;
}

bool pp_range_map_next(const struct pp_range_map *map, uint64_t avma, struct pp_range *ret)
{
	for (unsigned i = 0; i < MAX_READ_TRIES; i++) {
		unsigned removals = map->removals;
		bool found = read_next(map, avma, ret);

		if (map->removals == removals)
			return found;
	}
	return false;
}

bool pp_range_map_find(const struct pp_range_map *map, uint64_t avma, struct pp_range *ret)
{
	return pp_range_map_next(map, avma, ret) && ret->start_avma <= avma;
}

/* The writer */

/* The first node that ends above `avma`, and at each level the last link before that place. */
static struct pp_range_node *seek(struct pp_range_map *map, uint64_t avma,
				  link_t *links_ret[LEVELS])
{
	link_t *links = map->head;
	struct pp_range_node *node = NULL;

	for (int level = LEVELS - 1; level >= 0; level--) {
		while ((node = links[level]) && node->end_avma <= avma)
			links = node->next;
		links_ret[level] = &links[level];
	}
	return node;
}

/* `links` are from the seek that found `node`. Returns its payload, which passes to the caller. */
static struct pp_range_payload *unlink_node(struct pp_range_map *map, struct pp_range_node *node,
					    link_t *links[LEVELS])
{
	for (unsigned level = node->height; level-- > 0;)
		*links[level] = node->next[level];
	map->removals++;
	free_node(&map->pool, node);
	return node->payload;
}

/* Remove all that overlaps a range, and find the links before the gap. */
static void clear(struct pp_range_map *map, uint64_t start_avma, uint64_t end_avma,
		  link_t *links_ret[LEVELS])
{
	struct pp_range_node *node;

	while ((node = seek(map, start_avma, links_ret)) && node->start_avma < end_avma)
		free_payload(&map->pool, unlink_node(map, node, links_ret));
}

static void link_node(struct pp_range_map *map, struct pp_range_node *node)
{
	link_t *links[LEVELS];

	clear(map, node->start_avma, node->end_avma, links);
	for (unsigned level = 0; level < node->height; level++) {
		node->next[level] = *links[level];
		*links[level] = node;
	}
}

/* The fences keep the compiler from moving the pool's plain stores out from under the flag. */
static void begin_change(struct pp_range_map *map)
{
	map->is_changing = true;
	atomic_signal_fence(memory_order_seq_cst);
}

static void end_change(struct pp_range_map *map)
{
	atomic_signal_fence(memory_order_seq_cst);
	map->is_changing = false;
}

/* Add a range, in place of the node `moved` unless that is NULL. The payload is consumed. */
static bool put(struct pp_range_map *map, uint64_t start_avma, uint64_t end_avma,
		struct pp_range_payload *payload, struct pp_range_node *moved,
		pp_allocate_fn *allocate)
{
	link_t *links[LEVELS];

	begin_change(map);
	struct pp_range_node *node = start_avma < end_avma ? make_node(map, allocate) : NULL;

	if (node) {
		node->start_avma = start_avma;
		node->end_avma = end_avma;
		node->payload = payload;
		map->outgoing = moved;
		map->incoming = node; /* from here on, a forked child finishes the change */
	}
	if (moved)
		unlink_node(map, seek(map, moved->start_avma, links), links);
	if (node) {
		link_node(map, node);
		map->incoming = NULL;
	} else {
		if (start_avma < end_avma)
			clear(map, start_avma, end_avma, links);
		free_payload(&map->pool, payload);
	}
	map->changes++;
	end_change(map);
	return node != NULL;
}

void *pp_range_map_reserve(struct pp_range_map *map, size_t size, pp_allocate_fn *allocate)
{
	if (size > PP_RANGE_MAX_PAYLOAD_BYTES)
		return NULL;
	begin_change(map);
	struct pp_range_payload *payload = make_payload(&map->pool, size, allocate);

	end_change(map);
	return payload ? payload->bytes : NULL;
}

bool pp_range_map_insert(struct pp_range_map *map, uint64_t start_avma, uint64_t end_avma,
			 void *data, pp_allocate_fn *allocate)
{
	void *payload = data ? (uint8_t *)data - offsetof(struct pp_range_payload, bytes) : NULL;

	return put(map, start_avma, end_avma, payload, NULL, allocate);
}

bool pp_range_map_put(struct pp_range_map *map, uint64_t start_avma, uint64_t end_avma,
		      const void *data, size_t size, pp_allocate_fn *allocate)
{
	void *copy = pp_range_map_reserve(map, size, allocate);

	return copy && pp_range_map_insert(map, start_avma, end_avma,
					   __builtin_memcpy(copy, data, size), allocate);
}

bool pp_range_map_move(struct pp_range_map *map, uint64_t avma, uint64_t new_avma,
		       uint64_t new_size, pp_allocate_fn *allocate)
{
	link_t *links[LEVELS];
	struct pp_range_node *node = seek(map, avma, links);

	if (!node || node->start_avma != avma)
		return false;
	return put(map, new_avma, new_avma + (new_size ?: node->end_avma - avma), node->payload,
		   node, allocate);
}

void pp_range_map_remove(struct pp_range_map *map, uint64_t start_avma)
{
	link_t *links[LEVELS];
	struct pp_range_node *node = seek(map, start_avma, links);

	if (!node || node->start_avma != start_avma)
		return;
	begin_change(map);
	free_payload(&map->pool, unlink_node(map, node, links));
	map->changes++;
	end_change(map);
}

/* Link all levels anew from level 0, without the two nodes of an unfinished change. */
static void relink(struct pp_range_map *map)
{
	struct pp_range_node *incoming = map->incoming, *outgoing = incoming ? map->outgoing : NULL;
	link_t *tails[LEVELS];

	for (unsigned level = 0; level < LEVELS; level++)
		tails[level] = &map->head[level];
	for (struct pp_range_node *node = map->head[0]; node; node = node->next[0]) {
		if (node == incoming || node == outgoing)
			continue;
		for (unsigned level = 0; level < node->height; level++) {
			*tails[level] = node;
			tails[level] = &node->next[level];
		}
	}
	for (unsigned level = 0; level < LEVELS; level++)
		*tails[level] = NULL;
}

void pp_range_map_after_fork(struct pp_range_map *map)
{
	if (!map->is_changing)
		return;
	/* The free lists may be half changed too. What they held is lost to this child. */
	map->pool = (struct pp_range_pool){ 0 };
	relink(map);
	if (map->incoming)
		link_node(map, map->incoming);
	map->incoming = NULL;
	map->removals++;
	map->changes++;
	end_change(map);
}
