/*
 * _asyncio publishes its offsets in an ELF section, which cannot be found in memory. So they are
 * stated here, and a task is believed only if its coroutine holds the frame that is running.
 */
#include "interpreters/cpython/tasks.h"

#include "interpreters/cpython/code.h"

enum { TASK_AWAITED_BY = 96, TASK_IS_TASK = 108, TASK_AWAITED_BY_IS_SET = 109, TASK_CORO = 128 };
enum { GEN_FRAME_STATE = 67, GEN_FRAME = 72, ASEND_GEN = 16, FRAME_STACK_POINTER = 64 };
enum { SET_MASK = 32, SET_TABLE = 40, SET_ENTRY_SIZE = 16, MAX_SET_ENTRIES = 64 };
enum { OWNED_BY_GENERATOR = 1, MAX_AWAITERS = 1024 };

/* asyncio_running_task is among this many bytes after the public part of the thread state. */
enum { SEARCHED_BYTES = 256 };

static uint64_t frame_of(const struct pp_cpython_reading *reading, uint64_t coroutine)
{
	return coroutine + reading->layout->header_extra + GEN_FRAME;
}

static bool is_task_of(const struct pp_cpython_reading *reading, uint64_t task, uint64_t frame)
{
	return task && frame_of(reading, pp_py_field(reading, task, TASK_CORO)) == frame &&
	       (uint8_t)pp_py_field(reading, task, TASK_IS_TASK) == 1;
}

static uint64_t running_task(const struct pp_cpython_reading *reading, uint64_t state,
			     uint64_t frame)
{
	uint32_t known = reading->python->running_task_offset;
	uint32_t first = known ?: reading->layout->thread.size;

	for (uint32_t at = 0; at < (known ? 1 : SEARCHED_BYTES); at += sizeof(uint64_t)) {
		uint64_t task = pp_word_at(reading->memory, state + first + at);

		if (is_task_of(reading, task, frame)) {
			reading->python->running_task_offset = first + at;
			return task;
		}
	}
	return 0;
}

/* Of several, the first in their set. */
static uint64_t awaiter_of(const struct pp_cpython_reading *reading, uint64_t future)
{
	uint64_t awaiter = pp_py_field(reading, future, TASK_AWAITED_BY);

	if (!(uint8_t)pp_py_field(reading, future, TASK_AWAITED_BY_IS_SET))
		return awaiter;
	uint64_t table = pp_py_field(reading, awaiter, SET_TABLE);
	uint64_t last = pp_py_field(reading, awaiter, SET_MASK);

	/* An entry is a key and its hash, which is -1 once the key has been removed. */
	for (uint64_t i = 0; i <= last && i < MAX_SET_ENTRIES; i++) {
		uint64_t entry_avma = table + i * SET_ENTRY_SIZE;
		uint64_t key = pp_word_at(reading->memory, entry_avma);

		if (key && pp_word_at(reading->memory, entry_avma + sizeof(key)) != UINT64_MAX)
			return key;
	}
	return 0;
}

/* The coroutine or generator that an awaitable runs; 0 for any other, such as a future. */
static uint64_t coroutine_in(const struct pp_cpython_reading *reading, uint64_t object)
{
	if (pp_py_is_a(reading, object, "coroutine") || pp_py_is_a(reading, object, "generator"))
		return object;
	return pp_py_is_a(reading, object, "async_generator_asend")
		       ? pp_py_field(reading, object, ASEND_GEN)
		       : 0;
}

/* What a coroutine awaits is on top of its stack of values, or from 3.15 on just below the top. */
static uint64_t awaited_coroutine(const struct pp_cpython_reading *reading, uint64_t coroutine)
{
	bool is_3_14 = reading->layout->minor == 14;
	int8_t state = (int8_t)pp_py_field(reading, coroutine, GEN_FRAME_STATE);
	uint64_t top =
		pp_word_at(reading->memory, frame_of(reading, coroutine) + FRAME_STACK_POINTER);

	/* FRAME_SUSPENDED_YIELD_FROM */
	if (state != (is_3_14 ? -1 : 2))
		return 0;
	return coroutine_in(
		reading,
		pp_py_untag(pp_word_at(reading->memory, top - (is_3_14 ? 1 : 2) * sizeof(top))));
}

/* A task's coroutines are linked from the outermost inward. Returns how many were added. */
static unsigned add_task(struct pp_cpython_reading *reading, uint64_t task, unsigned most,
			 struct pp_weave *weave)
{
	uint64_t coroutine = coroutine_in(reading, pp_py_field(reading, task, TASK_CORO));
	unsigned count = 0;

	for (; coroutine && count < most; coroutine = awaited_coroutine(reading, coroutine)) {
		uint64_t frame = frame_of(reading, coroutine);
		const struct pp_cpython_code *code = pp_cpython_code_of(reading, frame);
		uint64_t position = code ? pp_cpython_position(reading, frame, code) : 0;

		if (!pp_weave_add(weave, pp_awaiter_frame(code ? code->id : 0, position)))
			break;
		count++;
	}
	pp_weave_reverse_latest(weave, count);
	return count;
}

void pp_cpython_add_awaiters(struct pp_cpython_reading *reading, uint64_t state, uint64_t frame,
			     struct pp_weave *weave)
{
	uint8_t owner = pp_word_at(reading->memory, frame + reading->layout->frame.owner);
	uint64_t future = owner == OWNED_BY_GENERATOR ? running_task(reading, state, frame) : 0;
	unsigned count = 0;

	if (!future)
		return;
	while (count < MAX_AWAITERS && (future = awaiter_of(reading, future))) {
		bool is_task = (uint8_t)pp_py_field(reading, future, TASK_IS_TASK) == 1;

		count += 1 + (is_task ? add_task(reading, future, MAX_AWAITERS - count, weave) : 0);
	}
	if (future)
		pp_weave_add(weave, pp_awaiter_frame(0, 0));
	pp_weave_add(weave, pp_annotation_make(PP_ANNOTATION_AWAITERS, 0));
}
