/*
 * A thread has a PyThreadState in each subinterpreter that it runs in, and each of those has a
 * chain of frames, innermost first. What differs between versions is how to tell which call of the
 * evaluator, _PyEval_EvalFrameDefault, runs a frame:
 *
 *	up to 3.10	Each frame has a call of its own, so they are paired by counting.
 *	3.11, 3.12	Each call has a _PyCFrame on the C stack, which names its innermost frame.
 *	from 3.13	Each call puts an entry frame, which lies on the C stack, into the chain.
 */
#include "interpreters/cpython/frames.h"

#include "interpreters/base/pthread.h"
#include "interpreters/base/weave.h"
#include "interpreters/cpython/code.h"
#include "interpreters/cpython/collector.h"
#include "interpreters/cpython/tasks.h"

enum { MAX_STATES = 4, MAX_SEARCH_STEPS = 1 << 14, MAX_CHAIN = 2 * PP_UNWIND_MAX_FRAMES };

/* From this value of `owner` on, a frame is an entry frame and runs no code. */
enum { OWNED_BY_C_STACK = 3 };

/* The evaluator has filled in its _PyCFrame within this many bytes of its code. */
enum { PROLOGUE_SIZE = 2048 };

/* A thread state that runs code, and its innermost frame or _PyCFrame. */
struct thread_top {
	uint64_t state, frame;
};

struct frame_reading {
	struct pp_cpython_reading cpython;
	struct pp_interpreted_process *process;
	struct pp_extent object;
	const struct pp_walk *walk;
	struct pp_weave weave;
	bool wants_tasks, is_full, has_placed;
};

static uint64_t word_at(const struct frame_reading *reading, uint64_t avma)
{
	return pp_word_at(reading->cpython.memory, avma);
}

static uint64_t caller_of(const struct frame_reading *reading, uint64_t frame)
{
	return word_at(reading, frame + reading->cpython.layout->frame.previous);
}

static bool is_entry_frame(const struct frame_reading *reading, uint64_t frame)
{
	unsigned owner = reading->cpython.layout->frame.owner;

	return owner && (uint8_t)word_at(reading, frame + owner) >= OWNED_BY_C_STACK;
}

/* False if it is no frame, or the stack is full. */
static bool add_frame(struct frame_reading *reading, uint64_t frame)
{
	struct pp_cpython_reading *cpython = &reading->cpython;
	const struct pp_cpython_code *code = pp_cpython_code_of(cpython, frame);

	if (!code)
		return false;
	/* From 3.13 on, the only static code is glue, such as the shim below each __init__. */
	if (cpython->layout->minor >= 13 &&
	    code->avma - reading->object.avma < reading->object.size)
		return true;
	uint64_t position = pp_cpython_position(cpython, frame, code);

	reading->is_full =
		!pp_weave_add(&reading->weave, code->id ? pp_interpreted_frame(code->id, position)
							: pp_annotation_make(PP_ANNOTATION_UNREAD,
									     PP_RUNTIME_CPYTHON));
	return !reading->is_full;
}

static int32_t evaluator_from(const struct frame_reading *reading, int32_t place)
{
	struct pp_extent evaluator = reading->cpython.python->evaluator;

	return pp_place_in_code(reading->walk, place, evaluator.avma, evaluator.size);
}

/* For frames whose call is not known: the next of the evaluator, or else of the interpreter. */
static void place_at_next_call(struct frame_reading *reading)
{
	/* When the stack fills up, the call that has had its frames is not that of these. */
	int32_t next = reading->weave.next - (reading->is_full && reading->has_placed);
	int32_t place = evaluator_from(reading, next);

	if (place == PP_PLACE_NONE && reading->walk->stop == PP_STOP_ROOT)
		place = pp_place_in_code(reading->walk, next, reading->object.avma,
					 reading->object.size);
	pp_weave_place(&reading->weave, PP_MAX(place, PP_PLACE_BEYOND));
}

/* False if no native frame holds the address. */
static bool place_at(struct frame_reading *reading, uint64_t stack_avma)
{
	int32_t place = pp_weave_place_of(&reading->weave, stack_avma);

	if (place == PP_PLACE_NONE)
		return false;
	pp_weave_place(&reading->weave, place);
	reading->has_placed = true;
	return true;
}

/* Each of the three ways to weave a chain returns whether it came to the end. */

static bool weave_by_entry_frames(struct frame_reading *reading, struct thread_top top)
{
	bool has_tasks = reading->wants_tasks && reading->cpython.layout->minor >= 14;
	uint64_t frame = top.frame, callee = 0;

	for (unsigned steps = 0; frame && steps < MAX_CHAIN; steps++) {
		if (!is_entry_frame(reading, frame)) {
			if (!add_frame(reading, frame))
				return false;
		} else if (pp_weave_has_unplaced(&reading->weave)) {
			if (has_tasks)
				pp_cpython_add_awaiters(&reading->cpython, top.state, callee,
							&reading->weave);
			if (!place_at(reading, frame))
				return false;
		}
		callee = frame;
		frame = caller_of(reading, frame);
	}
	return !frame && !pp_weave_has_unplaced(&reading->weave);
}

static bool add_frames_until(struct frame_reading *reading, uint64_t frame, uint64_t end)
{
	for (unsigned steps = 0; frame != end; steps++, frame = caller_of(reading, frame)) {
		if (steps == MAX_CHAIN ||
		    (!is_entry_frame(reading, frame) && !add_frame(reading, frame)))
			return false;
	}
	return true;
}

/* The evaluator publishes its _PyCFrame a few instructions before it fills that in. */
static bool may_be_unfilled(const struct frame_reading *reading, uint64_t cframe)
{
	int32_t leaf = (int32_t)reading->walk->depth - 1;

	return reading->walk->frames[leaf] - reading->cpython.python->evaluator.avma <
		       PROLOGUE_SIZE &&
	       pp_weave_place_of(&reading->weave, cframe) == leaf;
}

static bool weave_by_cframes(struct frame_reading *reading, uint64_t cframe)
{
	const struct pp_cpython_layout *layout = reading->cpython.layout;
	uint64_t frame = word_at(reading, cframe + layout->cframe.current_frame);

	for (unsigned steps = 0; steps < MAX_CHAIN; steps++) {
		uint64_t outer = word_at(reading, cframe + layout->cframe.previous);
		uint64_t end = word_at(reading, outer + layout->cframe.current_frame);
		bool is_read = add_frames_until(reading, frame, end);

		if (!is_read && !reading->is_full) {
			if (steps > 0 || !may_be_unfilled(reading, cframe))
				return false;
			pp_weave_drop_unplaced(&reading->weave);
		}
		if ((pp_weave_has_unplaced(&reading->weave) && !place_at(reading, cframe)) ||
		    reading->is_full)
			return false;
		if (!end)
			return true;
		cframe = outer;
		frame = end;
	}
	return false;
}

static uint64_t native_frame_size(const struct pp_walk *walk, int32_t place)
{
	return place > 0 ? pp_walk_sp(walk, place - 1) - pp_walk_sp(walk, place) : 0;
}

/* How the calls of the evaluator compare with the frames. */
struct call_count {
	int32_t missing;     /* how many more frames there are */
	uint64_t frame_size; /* of the evaluator on the C stack, or 0 */
	uint64_t outermost_frame;
	int32_t outermost_call;
};

static struct call_count count_calls(const struct frame_reading *reading,
				     const struct thread_top *tops, unsigned top_count)
{
	struct call_count count = { 0 };

	for (unsigned i = 0; i < top_count; i++) {
		for (uint64_t frame = tops[i].frame; frame && count.missing < MAX_CHAIN;
		     frame = caller_of(reading, frame)) {
			count.missing++;
			count.outermost_frame = frame;
		}
	}
	for (int32_t place = evaluator_from(reading, reading->weave.next); place >= 0;
	     place = evaluator_from(reading, place - 1)) {
		count.missing--;
		count.outermost_call = place;
		count.frame_size = native_frame_size(reading->walk, place) ?: count.frame_size;
	}
	return count;
}

/*
 * Whoever calls the evaluator keeps the frame's address in order to release it: on its own stack,
 * or in a register that the evaluator saves.
 */
static bool may_run(const struct frame_reading *reading, int32_t place, uint64_t frame)
{
	enum { MAX_BYTES = 2048 };
	uint64_t start_avma = pp_walk_sp(reading->walk, place);
	uint64_t size = pp_walk_sp(reading->walk, PP_MAX(place - 2, 0)) - start_avma;

	for (uint64_t at = 0; at < size && at < MAX_BYTES; at += sizeof(uint64_t)) {
		if (word_at(reading, start_avma + at) == frame)
			return true;
	}
	return false;
}

/*
 * The compiler moves the evaluator's rare paths to a cold part, which has no exported symbol. So
 * while calls are missing, a frame of the interpreter that is as large as the evaluator's is one.
 */
static int32_t next_call(const struct frame_reading *reading, int32_t from,
			 struct call_count *count)
{
	int32_t hot = evaluator_from(reading, from);

	for (int32_t place = from; count->missing > 0 && place > PP_MAX(hot, 0); place--) {
		if (reading->walk->frames[place] - reading->object.avma < reading->object.size &&
		    native_frame_size(reading->walk, place) == count->frame_size) {
			count->missing--;
			return place;
		}
	}
	return hot;
}

/* A newer subinterpreter is taken to have been called by an older one, as `tops` are in order. */
static bool weave_by_counting(struct frame_reading *reading, const struct thread_top *tops,
			      unsigned top_count)
{
	struct call_count count = count_calls(reading, tops, top_count);
	int32_t from = reading->weave.next;

	/*
	 * A call that is just beginning or ending has no frame. But in a greenlet, the spare calls
	 * are the outer ones, which are another greenlet's.
	 */
	if (count.missing == -1 && may_run(reading, count.outermost_call, count.outermost_frame))
		from = evaluator_from(reading, from) - 1;
	for (unsigned i = 0; i < top_count; i++) {
		for (uint64_t frame = tops[i].frame; frame; frame = caller_of(reading, frame)) {
			int32_t place = next_call(reading, from, &count);

			if (!add_frame(reading, frame))
				return false;
			if (place != PP_PLACE_NONE)
				pp_weave_place(&reading->weave, place);
			else if (reading->walk->stop != PP_STOP_ROOT)
				pp_weave_place(&reading->weave, PP_PLACE_BEYOND);
			else
				place_at_next_call(reading);
			from = reading->weave.next - 1;
		}
	}
	return true;
}

static bool has_cframes(const struct pp_cpython_layout *layout)
{
	return layout->cframe.previous != 0;
}

/*
 * The id of the thread that a state is of. Before 3.11 that is only in the structure to which its
 * pthread_t points.
 */
static uint32_t tid_of(const struct frame_reading *reading, uint64_t state)
{
	const struct pp_cpython_layout *layout = reading->cpython.layout;

	if (layout->thread.native_thread_id)
		return word_at(reading, state + layout->thread.native_thread_id);
	uint64_t pthread = word_at(reading, state + layout->thread.thread_id);
	bool is_glibc = pp_is_glibc_pthread(reading->cpython.memory, pthread);

	return word_at(reading, pthread + (is_glibc ? PP_GLIBC_TID_OFFSET : PP_MUSL_TID_OFFSET));
}

static bool is_own_state(const struct frame_reading *reading, const struct pp_reader_thread *thread,
			 uint64_t state)
{
	if (thread->pthread)
		return pp_is_same_pthread(
			word_at(reading, state + reading->cpython.layout->thread.thread_id),
			thread->pthread);
	return tid_of(reading, state) == thread->tid;
}

/* The innermost frame or _PyCFrame of a thread state, if it is this thread's and runs any code. */
static uint64_t top_of(const struct frame_reading *reading, const struct pp_reader_thread *thread,
		       uint64_t state)
{
	const struct pp_cpython_layout *layout = reading->cpython.layout;
	uint64_t top = is_own_state(reading, thread, state)
			       ? word_at(reading, state + layout->thread.frame)
			       : 0;

	if (!top)
		return 0;
	/* With no code to run, it is left with its root_cframe, or from 3.15 on its base_frame. */
	if (has_cframes(layout))
		return word_at(reading, top + layout->cframe.previous) ? top : 0;
	return is_entry_frame(reading, top) && !caller_of(reading, top) ? 0 : top;
}

/*
 * A search for a thread whose pthread_t is not known notes each state that it passes. Otherwise the
 * first samples of n threads would read n * n of them.
 */
static _Atomic uint64_t *noted_state(const struct frame_reading *reading, uint32_t tid)
{
	return &reading->process->threads[tid % PP_COUNT_OF(reading->process->threads)];
}

/*
 * CPython finds a thread's state in thread-local storage, which cannot be read from another thread.
 * So its lists are searched, and while there is one interpreter the state is remembered. Returns
 * how many of the thread's states run code, newest interpreter first.
 */
static unsigned find_tops(const struct frame_reading *reading, struct pp_reader_thread *thread,
			  struct thread_top tops_ret[MAX_STATES])
{
	const struct pp_cpython_layout *layout = reading->cpython.layout;
	uint64_t interpreter =
		word_at(reading, reading->cpython.python->runtime_avma + layout->interpreters_head);
	unsigned count = 0, steps = 0;

	tops_ret[0].state =
		thread->hint || thread->pthread ? thread->hint : *noted_state(reading, thread->tid);
	if (interpreter && tops_ret[0].state &&
	    !word_at(reading, interpreter + layout->next_interpreter) &&
	    (tops_ret[0].frame = top_of(reading, thread, tops_ret[0].state)))
		return 1;
	while (interpreter && steps++ < MAX_SEARCH_STEPS) {
		uint64_t state = word_at(reading, interpreter + layout->threads_head);

		while (state && count < MAX_STATES && steps++ < MAX_SEARCH_STEPS) {
			uint64_t top = top_of(reading, thread, state);

			if (!thread->pthread)
				*noted_state(reading, tid_of(reading, state)) = state;
			if (top) {
				thread->hint = state;
				tops_ret[count++] = (struct thread_top){ state, top };
			}
			state = word_at(reading, state + layout->thread.next);
		}
		interpreter = word_at(reading, interpreter + layout->next_interpreter);
	}
	return count;
}

static void end_weave(struct frame_reading *reading, bool is_read)
{
	if (!is_read && !reading->is_full) {
		pp_weave_drop_unplaced(&reading->weave);
		pp_weave_add(&reading->weave,
			     pp_annotation_make(PP_ANNOTATION_UNREAD, PP_RUNTIME_CPYTHON));
	}
	if (pp_weave_has_unplaced(&reading->weave))
		place_at_next_call(reading);
	pp_weave_end(&reading->weave);
}

void pp_cpython_read(struct pp_interpreter *interpreter, struct pp_annotation *annotation)
{
	struct pp_cpython *python = pp_cpython_of(interpreter);
	const struct pp_cpython_layout *layout = &python->layout;
	struct frame_reading reading = {
		.cpython = { .python = python,
			     .layout = layout,
			     .memory = &annotation->memory,
			     .functions = &interpreter->process->functions },
		.process = interpreter->process,
		.object = interpreter->object,
		.walk = annotation->walk,
		.wants_tasks = interpreter->process->owner.settings->async,
	};
	struct thread_top tops[MAX_STATES];
	unsigned count = find_tops(&reading, annotation->thread, tops);

	pp_cpython_observe_collectors(interpreter, annotation);
	/* An evaluator that calls other functions has a frame, which was not found. */
	if (count == 0 && evaluator_from(&reading, (int32_t)reading.walk->depth - 2) >= 0) {
		reading.weave = pp_weave_begin(annotation);
		end_weave(&reading, false);
	} else if (count > 0 && layout->minor < 11) {
		reading.weave = pp_weave_begin(annotation);
		end_weave(&reading, weave_by_counting(&reading, tops, count));
	} else {
		for (unsigned i = 0; i < count && !reading.is_full; i++) {
			reading.weave = pp_weave_begin(annotation);
			end_weave(&reading, has_cframes(layout)
						    ? weave_by_cframes(&reading, tops[i].frame)
						    : weave_by_entry_frames(&reading, tops[i]));
		}
	}
}
