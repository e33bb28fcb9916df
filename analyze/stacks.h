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

#endif
