#include "interpreters/base/own_state.h"

/* How far a stack of unknown size is taken to go on. A coroutine has several times as much. */
enum { UNSEEN_STACK_BYTES = 64 << 10 };

enum { MAX_FRAME_WORDS = 128, MAX_WORDS = 1024 };

bool pp_is_on_own_stack(const struct pp_annotation *annotation, uint64_t avma)
{
	const struct pp_reader_thread *thread = annotation->thread;
	uint64_t low = pp_walk_sp(annotation->walk, annotation->walk->depth - 1);
	uint64_t outermost = pp_walk_sp(annotation->walk, 0);

	if (outermost < thread->stack_start_avma || outermost >= thread->stack_end_avma)
		return avma >= low && avma < outermost + UNSEEN_STACK_BYTES;
	/* The innermost frames may be those of a signal handler, on a stack of its own. */
	if (low < thread->stack_start_avma || low > outermost)
		low = thread->stack_start_avma;
	return avma >= low && avma < thread->stack_end_avma;
}

static bool may_be_on_heap(const struct pp_annotation *annotation, struct pp_extent object,
			   uint64_t word)
{
	enum { LOWEST_AVMA = 64 << 10 };

	return word % sizeof(word) == 0 && word >= LOWEST_AVMA && word >> PP_ADDRESS_BITS == 0 &&
	       word - object.avma >= object.size && !pp_is_on_own_stack(annotation, word);
}

uint64_t pp_find_own_state(struct pp_annotation *annotation, struct pp_extent object,
			   pp_is_own_state_fn *is_own_state, const void *context)
{
	const struct pp_walk *walk = annotation->walk;
	unsigned words = 0;
	uint64_t word;

	for (uint32_t place = 1; place < walk->depth && words < MAX_WORDS; place++) {
		if (walk->frames[place] - object.avma >= object.size)
			continue;
		uint64_t start_avma = pp_walk_sp(walk, place);
		uint64_t size = pp_walk_sp(walk, place - 1) - start_avma;

		for (unsigned i = 0; i < size / sizeof(word) && i < MAX_FRAME_WORDS; i++, words++) {
			word = pp_word_at(&annotation->memory, start_avma + i * sizeof(word));
			if (may_be_on_heap(annotation, object, word) &&
			    is_own_state(annotation, context, word))
				return word;
		}
	}
	/* A walk that ends in JIT code has no frame to search. */
	for (unsigned reg = 0; reg < PP_REG_COUNT && walk->stop != PP_STOP_ROOT; reg++) {
		if ((PP_REGS_PRESERVED >> reg & 1) && pp_regs_get(annotation->regs, reg, &word) &&
		    may_be_on_heap(annotation, object, word) &&
		    is_own_state(annotation, context, word))
			return word;
	}
	return 0;
}
