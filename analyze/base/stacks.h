/*
 * Interned stacks, as a tree. A stack is a number that stands for a leaf frame and the stack of its
 * callers. What a frame's number means is up to the owner.
 *
 * Equal stacks have equal numbers, and a stack's number is greater than its parent's. So a loop
 * over rising numbers visits callers before their callees, and can hand a property down to them; a
 * loop over falling numbers can add the weights of callees to their callers.
 */
#ifndef PP_ANALYZE_BASE_STACKS_H
#define PP_ANALYZE_BASE_STACKS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum { PP_EMPTY_STACK = 0 };

struct pp_stack_node {
	uint32_t parent;
	uint32_t frame;
};

#define PP_STACK_BRANCH UINT32_C(0x80000000)

struct pp_stacks {
	uint32_t count; /* with the empty stack, which has no frame */

	/* Private. */
	uint32_t *words; /* by stack: its frame, or PP_STACK_BRANCH and an index of `branches` */
	struct pp_stack_node *branches; /* the stacks whose parent is not the one before them */
	uint32_t *slots;		/* a hash table of those; 0 is free */
	uint32_t stack_mask;		/* the bits of a slot that hold its stack */
	size_t capacity, branch_count, branch_capacity, slot_count;
};

/* Both are 0 for the empty stack. */
static inline struct pp_stack_node pp_stacks_node(const struct pp_stacks *stacks, uint32_t stack)
{
	uint32_t word = stacks->words[stack];

	if (word & PP_STACK_BRANCH)
		return stacks->branches[word - PP_STACK_BRANCH];
	return (struct pp_stack_node){ stack - 1, word };
}

static inline uint32_t pp_stacks_parent(const struct pp_stacks *stacks, uint32_t stack)
{
	return pp_stacks_node(stacks, stack).parent;
}

static inline uint32_t pp_stacks_frame(const struct pp_stacks *stacks, uint32_t stack)
{
	return pp_stacks_node(stacks, stack).frame;
}

/* Prefetch a stack and its nearest callers, which mostly lie just before it. */
static inline void pp_stacks_prefetch(const struct pp_stacks *stacks, uint32_t stack)
{
	__builtin_prefetch(&stacks->words[stack]);
	__builtin_prefetch(&stacks->words[stack - MIN(stack, 15)]);
}

void pp_stacks_init(struct pp_stacks *stacks);
void pp_stacks_clear(struct pp_stacks *stacks);

/* The stack in which `parent` calls `frame`, which is below PP_STACK_BRANCH. */
uint32_t pp_stacks_push(struct pp_stacks *stacks, uint32_t parent, uint32_t frame);

/* Give back the memory that only pushing needs. A later push takes it again. */
void pp_stacks_trim(struct pp_stacks *stacks);

/* Replace the contents of `frames`, an array of uint32_t, by those of `stack`, outermost first. */
void pp_stacks_list(const struct pp_stacks *stacks, uint32_t stack, GArray *frames);

/* What pp_stacks_walk calls. All but `enter` may be NULL. */
struct pp_stack_visitor {
	int (*compare)(uint32_t one, uint32_t other, void *context);  /* orders siblings */
	bool (*enter)(uint32_t stack, uint32_t depth, void *context); /* false skips its callees */
	void (*leave)(uint32_t stack, void *context); /* after the callees of an entered stack */
	void *context;
};

/* Visit each stack but the empty one, depth first. The outermost frames have depth 0. */
void pp_stacks_walk(const struct pp_stacks *stacks, const struct pp_stack_visitor *visitor);

/* What the new stack `parent` becomes when `frame`, of the old tree, is added to it. */
typedef uint32_t pp_stack_step(uint32_t parent, uint32_t frame, void *context);

/*
 * Turns the stacks of one tree into those of another, and remembers each result, so that callers
 * shared by several stacks are mapped once.
 */
typedef struct pp_stack_mapper pp_stack_mapper;

/* `from` must not change while the mapper lives. */
struct pp_stack_mapper *pp_stack_mapper_create(const struct pp_stacks *from, pp_stack_step *step,
					       void *context);
void pp_stack_mapper_destroy(struct pp_stack_mapper *mapper);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pp_stack_mapper, pp_stack_mapper_destroy)

/* Forget all results, in constant time, and map the empty stack to `root` from now on. */
void pp_stack_mapper_restart(struct pp_stack_mapper *mapper, uint32_t root);
uint32_t pp_stack_mapper_map(struct pp_stack_mapper *mapper, uint32_t stack);

/* During a step: the stack of the old tree that `parent` was made from. */
uint32_t pp_stack_mapper_old_parent(const struct pp_stack_mapper *mapper);

#endif
