/*
 * Nodes are numbered as they are added, so a new stack mostly adds a run of nodes in which each
 * one's parent is the node before it. Such a node is stored as its frame alone. Only the first of a
 * run, called a branch, stores its parent and goes into the hash table. To find a child, look at
 * the node after the parent, and then in the table.
 */
#include "analyze/base/stacks.h"

#include <sys/mman.h>
#include <unistd.h>

#include "format/hash.h"

/* Large tables are read at random, and much of the time would go to TLB misses. */
static void *on_huge_pages(void *table, size_t size)
{
	size_t lead = (uintptr_t)table % (size_t)sysconf(_SC_PAGESIZE);

	if (size >= 16 << 20)
		madvise((char *)table - lead, lead + size, MADV_HUGEPAGE);
	return table;
}

#define NEW_TABLE(count) on_huge_pages(g_new0(uint32_t, count), (count) * sizeof(uint32_t))
#define GROW_TABLE(table, count)                                                                   \
	on_huge_pages(g_realloc_n(table, count, sizeof(*(table))), (count) * sizeof(*(table)))

void pp_stacks_init(struct pp_stacks *stacks)
{
	*stacks = (struct pp_stacks){
		.count = 1, .capacity = 16, .branch_count = 1, .branch_capacity = 4
	};
	stacks->words = g_new(uint32_t, stacks->capacity);
	stacks->branches = g_new0(struct pp_stack_node, stacks->branch_capacity);
	stacks->words[PP_EMPTY_STACK] = PP_STACK_BRANCH;
}

void pp_stacks_clear(struct pp_stacks *stacks)
{
	g_free(stacks->words);
	g_free(stacks->branches);
	g_free(stacks->slots);
	*stacks = (struct pp_stacks){ 0 };
}

void pp_stacks_trim(struct pp_stacks *stacks)
{
	g_clear_pointer(&stacks->slots, g_free);
	stacks->slot_count = 0;
}

static uint32_t hash_of(struct pp_stack_node node)
{
	return pp_hash_pair(node.parent, node.frame) >> 32;
}

/*
 * A slot has a stack's number in its low bits and part of the hash in the rest, so that most
 * mismatches are seen without reading the node.
 */
static uint32_t tag_of(const struct pp_stacks *stacks, struct pp_stack_node node)
{
	return hash_of(node) & ~stacks->stack_mask;
}

/* The slot that has `node`, or the free one where it belongs. */
static uint32_t *find_slot(const struct pp_stacks *stacks, struct pp_stack_node node)
{
	uint32_t tag = tag_of(stacks, node);

	for (uint32_t at = hash_of(node);; at++) {
		uint32_t *slot = &stacks->slots[at & (stacks->slot_count - 1)];

		if (!*slot)
			return slot;
		if ((*slot ^ tag) > stacks->stack_mask)
			continue;
		struct pp_stack_node found = pp_stacks_node(stacks, *slot ^ tag);

		if (found.parent == node.parent && found.frame == node.frame)
			return slot;
	}
}

static void rebuild_table(struct pp_stacks *stacks)
{
	enum { AHEAD = 16 };

	pp_stacks_trim(stacks);
	stacks->slot_count = (size_t)2 << g_bit_storage(stacks->branch_count);
	stacks->slots = NEW_TABLE(stacks->slot_count);
	stacks->stack_mask = ((uint64_t)2 << g_bit_storage(stacks->count)) - 1;
	for (uint32_t stack = 1; stack < stacks->count; stack++) {
		if (!(stacks->words[stack] & PP_STACK_BRANCH))
			continue;
		size_t index = stacks->words[stack] - PP_STACK_BRANCH;
		struct pp_stack_node node = stacks->branches[index];
		struct pp_stack_node later =
			stacks->branches[MIN(index + AHEAD, stacks->branch_count - 1)];

		__builtin_prefetch(&stacks->slots[hash_of(later) & (stacks->slot_count - 1)]);
		*find_slot(stacks, node) = tag_of(stacks, node) | stack;
	}
}

static uint32_t append(struct pp_stacks *stacks, uint32_t word)
{
	if (stacks->count == stacks->capacity) {
		if (stacks->count == PP_STACK_BRANCH)
			g_error("more than 2 billion distinct stacks");
		stacks->capacity *= 2;
		stacks->words = GROW_TABLE(stacks->words, stacks->capacity);
	}
	stacks->words[stacks->count] = word;
	return stacks->count++;
}

static uint32_t push_branch(struct pp_stacks *stacks, struct pp_stack_node node)
{
	if (stacks->branch_count >= stacks->slot_count / 2 || stacks->count > stacks->stack_mask)
		rebuild_table(stacks);

	uint32_t *slot = find_slot(stacks, node);

	if (*slot)
		return *slot & stacks->stack_mask;
	if (stacks->branch_count == stacks->branch_capacity) {
		stacks->branch_capacity *= 2;
		stacks->branches = GROW_TABLE(stacks->branches, stacks->branch_capacity);
	}
	*slot = tag_of(stacks, node) | stacks->count;
	stacks->branches[stacks->branch_count] = node;
	return append(stacks, PP_STACK_BRANCH | stacks->branch_count++);
}

uint32_t pp_stacks_push(struct pp_stacks *stacks, uint32_t parent, uint32_t frame)
{
	if (parent + 1 == stacks->count)
		return append(stacks, frame);
	if (stacks->words[parent + 1] == frame)
		return parent + 1;
	return push_branch(stacks, (struct pp_stack_node){ parent, frame });
}

void pp_stacks_list(const struct pp_stacks *stacks, uint32_t stack, GArray *frames)
{
	size_t depth = 0;

	for (uint32_t at = stack; at != PP_EMPTY_STACK; at = pp_stacks_parent(stacks, at))
		depth++;
	g_array_set_size(frames, depth);
	for (uint32_t at = stack; at != PP_EMPTY_STACK; at = pp_stacks_parent(stacks, at))
		g_array_index(frames, uint32_t, --depth) = pp_stacks_frame(stacks, at);
}

struct stack_tree_walk {
	const struct pp_stack_visitor *visitor;
	uint32_t *first_child, *next_sibling;
	GArray *siblings;
};

static int compare_siblings(const void *one, const void *other, void *context)
{
	const struct pp_stack_visitor *visitor = ((struct stack_tree_walk *)context)->visitor;

	return visitor->compare(*(const uint32_t *)one, *(const uint32_t *)other, visitor->context);
}

/* The first child of `parent`, once its children are in the visitor's order. */
static uint32_t order_children(struct stack_tree_walk *walk, uint32_t parent)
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
	struct stack_tree_walk walk = { visitor, first_child, next_sibling, siblings };

	for (uint32_t stack = stacks->count - 1; stack > 0; stack--) {
		next_sibling[stack] = first_child[pp_stacks_parent(stacks, stack)];
		first_child[pp_stacks_parent(stacks, stack)] = stack;
	}
	uint32_t parent = PP_EMPTY_STACK, next = order_children(&walk, parent), depth = 0;

	while (next || parent != PP_EMPTY_STACK) {
		if (!next) {
			if (visitor->leave)
				visitor->leave(parent, visitor->context);
			next = next_sibling[parent];
			parent = pp_stacks_parent(stacks, parent);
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
	uint32_t root, round, old_parent;
	uint32_t *results; /* one more than the new stack, or 0 */
	uint32_t *rounds;  /* the `round` of each result; not written until a restart */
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
		.results = NEW_TABLE(from->count),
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

uint32_t pp_stack_mapper_old_parent(const struct pp_stack_mapper *mapper)
{
	return mapper->old_parent;
}

uint32_t pp_stack_mapper_map(struct pp_stack_mapper *mapper, uint32_t stack)
{
	const struct pp_stacks *stacks = mapper->from;
	size_t depth = 0;

	for (; stack != PP_EMPTY_STACK && !is_mapped(mapper, stack);
	     stack = pp_stacks_parent(stacks, stack)) {
		if (depth == mapper->path_capacity) {
			mapper->path_capacity = 2 * depth + 64;
			mapper->path = g_renew(uint32_t, mapper->path, mapper->path_capacity);
		}
		mapper->path[depth++] = stack;
	}
	uint32_t result = stack == PP_EMPTY_STACK ? mapper->root : mapper->results[stack] - 1;

	while (depth > 0) {
		mapper->old_parent = stack;
		stack = mapper->path[--depth];
		result = mapper->step(result, pp_stacks_frame(stacks, stack), mapper->context);
		mapper->results[stack] = result + 1;
		if (mapper->round)
			mapper->rounds[stack] = mapper->round;
		mapper->has_results = true;
	}
	return result;
}
