/*
 * Interned stacks, as a tree. A stack is a number that stands for a leaf frame and the stack of
 * its callers; what a frame's number means is up to the owner.
 *
 * Equal stacks have equal numbers, and a stack's number is greater than its parent's. So one loop
 * up the numbers hands a fact from callers to callees, and one loop down adds weights up.
 */
#ifndef PP_ANALYZE_STACKS_H
#define PP_ANALYZE_STACKS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum { PP_EMPTY_STACK = 0 };

struct pp_stack_node {
	uint32_t parent;
	uint32_t frame;
};

struct pp_stacks {
	struct pp_stack_node *nodes; /* by stack; a push may move them */
	uint32_t count;		     /* with the empty stack, which has no frame */

	/* Private. */
	size_t capacity;
	uint32_t *slots;
	size_t slot_count, slots_used;
};

void pp_stacks_init(struct pp_stacks *stacks);
void pp_stacks_clear(struct pp_stacks *stacks);

/* The stack in which `parent` calls `frame`. */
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

/* Turns the stacks of one tree into those of another, doing shared outer parts only once. */
typedef struct pp_stack_mapper pp_stack_mapper;

/* `from` must not change while the mapper lives. */
struct pp_stack_mapper *pp_stack_mapper_create(const struct pp_stacks *from, pp_stack_step *step,
					       void *context);
void pp_stack_mapper_destroy(struct pp_stack_mapper *mapper);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pp_stack_mapper, pp_stack_mapper_destroy)

/* Forget all results, in constant time, and map the empty stack to `root` from now on. */
void pp_stack_mapper_restart(struct pp_stack_mapper *mapper, uint32_t root);
uint32_t pp_stack_mapper_map(struct pp_stack_mapper *mapper, uint32_t stack);

#endif
