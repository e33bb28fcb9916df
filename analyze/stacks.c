/*
 * A node that directly follows its parent is found without the hash table. A new stack adds one
 * run of such nodes, so the table holds one entry for each new stack, not for each new frame.
 */
#include "analyze/stacks.h"

void pp_stacks_init(struct pp_stacks *stacks)
{
	*stacks = (struct pp_stacks){ .count = 1, .capacity = 16 };
	stacks->nodes = g_new0(struct pp_stack_node, stacks->capacity);
}

void pp_stacks_clear(struct pp_stacks *stacks)
{
	g_free(stacks->nodes);
	g_free(stacks->slots);
	*stacks = (struct pp_stacks){ 0 };
}

void pp_stacks_trim(struct pp_stacks *stacks)
{
	g_clear_pointer(&stacks->slots, g_free);
	stacks->slot_count = 0;
}

static bool is_node(const struct pp_stacks *stacks, uint32_t stack, struct pp_stack_node node)
{
	return stacks->nodes[stack].parent == node.parent &&
	       stacks->nodes[stack].frame == node.frame;
}

static size_t first_slot(const struct pp_stacks *stacks, struct pp_stack_node node)
{
	uint64_t hash = ((uint64_t)node.parent << 32 | node.frame) * UINT64_C(0x9e3779b97f4a7c15);

	hash = (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
	return hash >> 32 & (stacks->slot_count - 1);
}

static void rebuild_table(struct pp_stacks *stacks)
{
	pp_stacks_trim(stacks);
	stacks->slot_count = (size_t)2 << g_bit_storage(stacks->slots_used + 4);
	stacks->slots = g_new0(uint32_t, stacks->slot_count);
	for (uint32_t stack = 1; stack < stacks->count; stack++) {
		if (stacks->nodes[stack].parent == stack - 1)
			continue;
		size_t slot = first_slot(stacks, stacks->nodes[stack]);

		while (stacks->slots[slot])
			slot = (slot + 1) & (stacks->slot_count - 1);
		stacks->slots[slot] = stack;
	}
}

static uint32_t append(struct pp_stacks *stacks, struct pp_stack_node node)
{
	if (stacks->count == UINT32_MAX - 1)
		g_error("more than 4 billion distinct stacks");
	if (stacks->count == stacks->capacity) {
		stacks->capacity *= 2;
		stacks->nodes = g_renew(struct pp_stack_node, stacks->nodes, stacks->capacity);
	}
	stacks->nodes[stacks->count] = node;
	return stacks->count++;
}

uint32_t pp_stacks_push(struct pp_stacks *stacks, uint32_t parent, uint32_t frame)
{
	struct pp_stack_node node = { parent, frame };

	if (parent + 1 == stacks->count)
		return append(stacks, node);
	if (is_node(stacks, parent + 1, node))
		return parent + 1;
	if (stacks->slots_used >= stacks->slot_count / 2)
		rebuild_table(stacks);

	size_t slot = first_slot(stacks, node);

	for (; stacks->slots[slot]; slot = (slot + 1) & (stacks->slot_count - 1))
		if (is_node(stacks, stacks->slots[slot], node))
			return stacks->slots[slot];
	stacks->slots_used++;
	return stacks->slots[slot] = append(stacks, node);
}

void pp_stacks_list(const struct pp_stacks *stacks, uint32_t stack, GArray *frames)
{
	size_t depth = 0;

	for (uint32_t at = stack; at != PP_EMPTY_STACK; at = stacks->nodes[at].parent)
		depth++;
	g_array_set_size(frames, depth);
	for (uint32_t at = stack; at != PP_EMPTY_STACK; at = stacks->nodes[at].parent)
		g_array_index(frames, uint32_t, --depth) = stacks->nodes[at].frame;
}

struct walk {
	const struct pp_stack_visitor *visitor;
	uint32_t *first_child, *next_sibling;
	GArray *siblings;
};

static int compare_siblings(const void *one, const void *other, void *context)
{
	const struct pp_stack_visitor *visitor = ((struct walk *)context)->visitor;

	return visitor->compare(*(const uint32_t *)one, *(const uint32_t *)other, visitor->context);
}

/* The first child of `parent`, once its children are in the visitor's order. */
static uint32_t order_children(struct walk *walk, uint32_t parent)
{
	uint32_t child = walk->first_child[parent];

	if (!walk->visitor->compare || !child || !walk->next_sibling[child])
		return child;
	g_array_set_size(walk->siblings, 0);
	for (; child; child = walk->next_sibling[child])
		g_array_append_val(walk->siblings, child);
	g_array_sort_with_data(walk->siblings, compare_siblings, walk);
	for (size_t i = walk->siblings->len; i-- > 0;) {
		uint32_t earlier = g_array_index(walk->siblings, uint32_t, i);

		walk->next_sibling[earlier] = child;
		child = earlier;
	}
	return child;
}

void pp_stacks_walk(const struct pp_stacks *stacks, const struct pp_stack_visitor *visitor)
{
	g_autofree uint32_t *first_child = g_new0(uint32_t, stacks->count);
	g_autofree uint32_t *next_sibling = g_new0(uint32_t, stacks->count);
	g_autoptr(GArray) siblings = g_array_new(false, false, sizeof(uint32_t));
	struct walk walk = { visitor, first_child, next_sibling, siblings };

	for (uint32_t stack = stacks->count - 1; stack > 0; stack--) {
		next_sibling[stack] = first_child[stacks->nodes[stack].parent];
		first_child[stacks->nodes[stack].parent] = stack;
	}
	uint32_t parent = PP_EMPTY_STACK, next = order_children(&walk, parent), depth = 0;

	while (next || parent != PP_EMPTY_STACK) {
		if (!next) {
			if (visitor->leave)
				visitor->leave(parent, visitor->context);
			next = next_sibling[parent];
			parent = stacks->nodes[parent].parent;
			depth--;
		} else if (visitor->enter(next, depth, visitor->context)) {
			parent = next;
			next = order_children(&walk, parent);
			depth++;
		} else {
			next = next_sibling[next];
		}
	}
}

struct pp_stack_mapper {
	const struct pp_stacks *from;
	pp_stack_step *step;
	void *context;
	uint32_t root, round;
	uint32_t *results; /* one more than the new stack, or 0 */
	uint32_t *rounds; /* in which each result was made; its pages stay untouched in the first */
	uint32_t *path;
	size_t path_capacity;
	bool has_results;
};

struct pp_stack_mapper *pp_stack_mapper_create(const struct pp_stacks *from, pp_stack_step *step,
					       void *context)
{
	struct pp_stack_mapper *mapper = g_new(struct pp_stack_mapper, 1);

	*mapper = (struct pp_stack_mapper){
		.from = from,
		.step = step,
		.context = context,
		.results = g_new0(uint32_t, from->count),
		.rounds = g_new0(uint32_t, from->count),
	};
	return mapper;
}

void pp_stack_mapper_destroy(struct pp_stack_mapper *mapper)
{
	g_free(mapper->results);
	g_free(mapper->rounds);
	g_free(mapper->path);
	g_free(mapper);
}

void pp_stack_mapper_restart(struct pp_stack_mapper *mapper, uint32_t root)
{
	mapper->root = root;
	mapper->round += mapper->has_results;
}

static bool is_mapped(const struct pp_stack_mapper *mapper, uint32_t stack)
{
	return mapper->results[stack] && (!mapper->round || mapper->rounds[stack] == mapper->round);
}

uint32_t pp_stack_mapper_map(struct pp_stack_mapper *mapper, uint32_t stack)
{
	const struct pp_stack_node *nodes = mapper->from->nodes;
	size_t depth = 0;

	for (; stack != PP_EMPTY_STACK && !is_mapped(mapper, stack); stack = nodes[stack].parent) {
		if (depth == mapper->path_capacity) {
			mapper->path_capacity = 2 * depth + 64;
			mapper->path = g_renew(uint32_t, mapper->path, mapper->path_capacity);
		}
		mapper->path[depth++] = stack;
	}
	uint32_t result = stack == PP_EMPTY_STACK ? mapper->root : mapper->results[stack] - 1;

	while (depth > 0) {
		stack = mapper->path[--depth];
		result = mapper->step(result, nodes[stack].frame, mapper->context);
		mapper->results[stack] = result + 1;
		if (mapper->round)
			mapper->rounds[stack] = mapper->round;
		mapper->has_results = true;
	}
	return result;
}
