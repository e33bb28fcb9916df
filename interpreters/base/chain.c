#include "interpreters/base/chain.h"

enum { MAX_LINKS = 4 * PP_UNWIND_MAX_FRAMES };

static int32_t leaf_of(const struct pp_chain *chain)
{
	return (int32_t)chain->annotation->walk->depth - 1;
}

/* The innermost call of the evaluator, up to `place`; else PP_PLACE_BEYOND. */
static int32_t call_from(struct pp_chain *chain, int32_t place)
{
	while (place >= 0 && !chain->reader->is_evaluator(chain, place))
		place--;
	return PP_MAX(place, PP_PLACE_BEYOND);
}

bool pp_chain_has_call(struct pp_chain *chain)
{
	return call_from(chain, leaf_of(chain)) >= 0;
}

bool pp_chain_is_jit_code(const struct pp_chain *chain, int32_t place)
{
	const struct pp_target *target = chain->annotation->memory.target;
	struct pp_object object;

	return !pp_chain_is_in(chain, place, chain->object) && target->find_object &&
	       !target->find_object(target->context, chain->annotation->walk->frames[place],
				    &object);
}

bool pp_chain_runs_jit_code(struct pp_chain *chain)
{
	for (int32_t place = leaf_of(chain); place >= 0; place--) {
		if (chain->reader->is_evaluator(chain, place))
			return false;
		if (pp_chain_is_jit_code(chain, place))
			return true;
	}
	return false;
}

uint32_t *pp_chain_id(struct pp_chain *chain, uint64_t key)
{
	struct pp_chain_id *known = &chain->ids[pp_random_from(key) % PP_COUNT_OF(chain->ids)];

	if (known->key != key)
		*known = (struct pp_chain_id){ key, 0 };
	return &known->id;
}

static void add(struct pp_chain *chain, uint64_t frame)
{
	chain->is_full = !pp_weave_add(
		&chain->weave,
		frame ?: pp_annotation_make(PP_ANNOTATION_UNREAD, chain->reader->runtime));
	chain->shown++;
}

/* The frames so far, up to an entry, are those of the next call; unless that is yet to be made. */
static void place_at_call(struct pp_chain *chain)
{
	if (chain->entries > 0) {
		chain->entries--;
		return;
	}
	pp_weave_place(&chain->weave, chain->call);
	chain->call = call_from(chain, chain->call - 1);
}

/*
 * One C function has called another, with no evaluator between. If another object's frames lie
 * there, the callee must come after those: before its own native frame, or if it has left that by a
 * tail call, at the innermost frame of the interpreter.
 */
static void place_c_callee(struct pp_chain *chain)
{
	enum { MAX_PLACES = 64, MAX_FUNCTION_BYTES = 4096 };
	const uint64_t *frames = chain->annotation->walk->frames;
	int32_t from = chain->weave.next, end = PP_MAX(chain->call, from - MAX_PLACES);
	int32_t own = PP_PLACE_NONE, interpreter = PP_PLACE_NONE;
	uint64_t nearest = MAX_FUNCTION_BYTES;

	for (int32_t place = from; place > end; place--) {
		if (frames[place] - chain->callee_c_code_avma < nearest) {
			nearest = frames[place] - chain->callee_c_code_avma;
			own = place - 1;
		}
		if (interpreter == PP_PLACE_NONE && pp_chain_is_in(chain, place, chain->object) &&
		    !chain->reader->is_evaluator(chain, place))
			interpreter = place;
	}
	if (own != PP_PLACE_NONE || interpreter != PP_PLACE_NONE)
		pp_weave_place(&chain->weave, own != PP_PLACE_NONE ? own : interpreter);
}

bool pp_chain_visit(struct pp_chain *chain, struct pp_link link)
{
	if (++chain->links > MAX_LINKS || chain->is_full)
		return false;
	if (!chain->is_weaving) {
		chain->entries += link.is_entry && !chain->is_on_other_stack;
		return true;
	}
	if (link.c_code_avma && chain->callee_c_code_avma && chain->entries == 0)
		place_c_callee(chain);
	if (link.function || link.is_entry)
		chain->callee_c_code_avma = link.c_code_avma;
	if (link.function)
		add(chain, chain->reader->frame_of(chain, &link));
	if (link.is_entry && !chain->is_on_other_stack)
		place_at_call(chain);
	return !chain->is_full;
}

void pp_chain_reverse_latest(struct pp_chain *chain, size_t count)
{
	if (chain->is_weaving)
		pp_weave_reverse_latest(&chain->weave, count);
}

static bool has_root(const struct pp_chain *chain)
{
	return chain->annotation->walk->stop == PP_STOP_ROOT || chain->annotation->has_root;
}

/* For frames that no entry follows: at the next call, or else at the interpreter's next frame. */
static void place_the_rest(struct pp_chain *chain)
{
	const struct pp_walk *walk = chain->annotation->walk;
	int32_t place = chain->call;

	if (!pp_weave_has_unplaced(&chain->weave))
		return;
	if (place < 0 && has_root(chain))
		place = pp_place_in_code(walk, chain->weave.next, chain->object.avma,
					 chain->object.size);
	pp_weave_place(&chain->weave, PP_MAX(place, PP_PLACE_BEYOND));
}

void pp_chain_leave_stack(struct pp_chain *chain)
{
	if (chain->is_weaving && !chain->is_on_other_stack) {
		place_the_rest(chain);
		pp_weave_place(&chain->weave, PP_PLACE_BEYOND);
		chain->call = PP_PLACE_BEYOND;
	}
	chain->is_on_other_stack = true;
}

static uint32_t count_calls(struct pp_chain *chain)
{
	uint32_t calls = 0;

	for (int32_t place = chain->call; place >= 0; place = call_from(chain, place - 1))
		calls++;
	return calls;
}

/*
 * Leave in `entries` how many have no call, and pass over the calls that have no entry. False if
 * the chain or the walk has no root to count from.
 */
static bool pair_from_root(struct pp_chain *chain)
{
	if ((!has_root(chain) && !chain->may_have_root) || !chain->reader->follow(chain))
		return false;
	uint32_t calls = count_calls(chain);

	if (chain->may_have_root && calls + 1 >= chain->entries)
		chain->annotation->has_root = true;
	if (!has_root(chain))
		return false;
	for (; calls > chain->entries; calls--)
		chain->call = call_from(chain, chain->call - 1);
	chain->entries -= calls;
	return true;
}

static void begin(struct pp_chain *chain)
{
	chain->weave = pp_weave_begin(chain->annotation);
	chain->call = call_from(chain, leaf_of(chain));
}

static void end(struct pp_chain *chain, bool is_read)
{
	if (!is_read && !chain->is_full)
		add(chain, 0);
	place_the_rest(chain);
	pp_weave_end(&chain->weave);
}

void pp_chain_weave(struct pp_chain *chain)
{
	begin(chain);
	if (!pair_from_root(chain))
		chain->entries = 0;
	chain->links = 0;
	chain->is_on_other_stack = false;
	chain->is_weaving = true;
	end(chain, chain->reader->follow(chain));
}

void pp_chain_miss(struct pp_chain *chain)
{
	/* A call that is the leaf may be about to begin. */
	if (call_from(chain, leaf_of(chain) - 1) < 0)
		return;
	begin(chain);
	end(chain, false);
}
