/*
 * Weaving the frames of an interpreter that leaves no marks on the C stack, as PHP, Ruby and Perl
 * do not. Its chain of frames only tells which ones are entries: those that C code has called
 * through a new call of the evaluator, which is the interpreter's loop.
 *
 * So entries and calls are paired by counting. One of the two is always made a few instructions
 * before the other, so they are counted from the root, and the odd one is the innermost. Only if a
 * root is missing are they counted from the leaf.
 *
 * Context: an annotator's.
 */
#ifndef PP_INTERPRETERS_BASE_CHAIN_H
#define PP_INTERPRETERS_BASE_CHAIN_H

#include "interpreters/base/reader.h"
#include "interpreters/base/weave.h"

/* One frame of the chain. */
struct pp_link {
	uint64_t function;    /* what the reader describes it by; 0 if there is nothing to show */
	uint64_t detail;      /* the reader's, too */
	uint64_t c_code_avma; /* where a function that is written in C begins; else 0 */
	bool is_entry;
};

struct pp_chain;

struct pp_chain_reader {
	enum pp_runtime_id runtime;
	/* Whether the native frame at this place is a call of the evaluator. */
	bool (*is_evaluator)(struct pp_chain *chain, int32_t place);
	/*
	 * Pass each link to pp_chain_visit, innermost first. False if that said to stop, or the
	 * chain makes no sense. It is called twice: to count, and to weave.
	 */
	bool (*follow)(struct pp_chain *chain);
	/* The link's frame, from pp_interpreted_frame; or 0 if it cannot be read. */
	uint64_t (*frame_of)(struct pp_chain *chain, const struct pp_link *link);
};

/* For one sample. Set the public members; the rest starts as zeros. */
struct pp_chain {
	const struct pp_chain_reader *reader;
	struct pp_annotation *annotation;
	struct pp_interpreted_process *process;
	struct pp_extent object; /* the interpreter's ELF object */
	/* The walk is cut where a coroutine may begin. It does if the calls are all there. */
	bool may_have_root;

	/* Private. */
	struct pp_weave weave;
	uint32_t links, shown, entries;
	int32_t call; /* the innermost call of the evaluator that is still to be had */
	uint64_t callee_c_code_avma;
	bool is_weaving, is_on_other_stack, is_full;
	struct pp_chain_id {
		uint64_t key;
		uint32_t id;
	} ids[16];
};

/* Weave the chain into the sample. What cannot be followed is marked as unread. */
void pp_chain_weave(struct pp_chain *chain);

/* Where no chain was found: mark the sample as unread if the evaluator runs, and so has one. */
void pp_chain_miss(struct pp_chain *chain);

/* Whether the native stack has a call of the evaluator. */
bool pp_chain_has_call(struct pp_chain *chain);

/* For `follow`. False once no more links are wanted. */
bool pp_chain_visit(struct pp_chain *chain, struct pp_link link);

/* For `follow`: the last `count` links, none an entry or hidden, came outermost first. */
void pp_chain_reverse_latest(struct pp_chain *chain, size_t count);

/* For `follow`: the links from here on run on another C stack, that of the resumer of a fiber. */
void pp_chain_leave_stack(struct pp_chain *chain);

/* For `frame_of`: whether no frame has been shown before this one. */
static inline bool pp_chain_is_at_leaf(const struct pp_chain *chain)
{
	return chain->shown == 0;
}

/* For `frame_of`: where the id of a function is kept during this sample; at first it is 0. */
uint32_t *pp_chain_id(struct pp_chain *chain, uint64_t key);

/* Whether the native frame at this place is in no ELF object. */
bool pp_chain_is_jit_code(const struct pp_chain *chain, int32_t place);

/* Whether the innermost call of the evaluator has gone on to JIT code. */
bool pp_chain_runs_jit_code(struct pp_chain *chain);

static inline bool pp_chain_is_in(const struct pp_chain *chain, int32_t place,
				  struct pp_extent code)
{
	return chain->annotation->walk->frames[place] - code.avma < code.size;
}

static inline uint64_t pp_chain_word(const struct pp_chain *chain, uint64_t avma)
{
	return pp_word_at(&chain->annotation->memory, avma);
}

#endif
