#include "interpreters/hotspot/threads.h"

enum { MAX_THREADS = 1 << 16, STACK_GRAIN_BITS = 16 };

static bool has_stack_at(const struct pp_hotspot_reading *reading, uint64_t thread, uint64_t sp)
{
	const struct pp_hotspot_layout *layout = &reading->jvm->layout;

	return thread && pp_hotspot_word(reading, thread + layout->thread.stack_base) - sp <
				 pp_hotspot_word(reading, thread + layout->thread.stack_size);
}

/* JDK 8 links its threads, and later ones have an array. Either may change meanwhile. */
static uint64_t search(const struct pp_hotspot_reading *reading, uint64_t sp)
{
	const struct pp_hotspot_variants *variants = &reading->jvm->variants;
	uint64_t list = pp_hotspot_word(reading, reading->jvm->threads_field);

	if (variants->list_threads == PP_HOTSPOT_ABSENT) {
		for (unsigned i = 0; list && i < MAX_THREADS; i++) {
			if (has_stack_at(reading, list, sp))
				return list;
			list = pp_hotspot_word(reading, list + variants->next_thread);
		}
		return 0;
	}
	uint64_t threads = pp_hotspot_word(reading, list + variants->list_threads);
	uint64_t count = pp_hotspot_number(reading, list + variants->list_length, 4);

	for (unsigned i = 0; i < count && i < MAX_THREADS; i++) {
		uint64_t thread = pp_hotspot_word(reading, threads + i * sizeof(uint64_t));

		if (has_stack_at(reading, thread, sp))
			return thread;
	}
	return 0;
}

/*
 * A thread that has ended may leave its stack to the next, and its freed structure with the same
 * bounds. But it has no anchor and no continuation, so what is not in use is looked for again.
 */
static bool is_in_use(const struct pp_hotspot_reading *reading, uint64_t thread)
{
	const struct pp_hotspot *jvm = reading->jvm;

	return pp_hotspot_word(reading,
			       thread + jvm->layout.thread.anchor + jvm->layout.anchor.sp) ||
	       (jvm->cont_entry_offset &&
		pp_hotspot_word(reading, thread + jvm->cont_entry_offset));
}

uint64_t pp_hotspot_thread_at(const struct pp_hotspot_reading *reading, uint64_t sp)
{
	struct pp_interpreted_process *process = reading->process;
	_Atomic uint64_t *hint = &process->threads[pp_random_from(sp >> STACK_GRAIN_BITS) %
						   PP_COUNT_OF(process->threads)];
	uint64_t thread = *hint;

	if (!has_stack_at(reading, thread, sp) || !is_in_use(reading, thread))
		*hint = thread = search(reading, sp);
	return thread;
}

struct pp_hotspot_anchor pp_hotspot_anchor_above(const struct pp_hotspot_reading *reading,
						 uint64_t sp)
{
	const struct pp_hotspot_layout *layout = &reading->jvm->layout;
	uint64_t thread = pp_hotspot_thread_at(reading, sp), avma = thread + layout->thread.anchor;
	struct pp_hotspot_anchor anchor = { pp_hotspot_word(reading, avma + layout->anchor.pc),
					    pp_hotspot_word(reading, avma + layout->anchor.sp),
					    pp_hotspot_word(reading, avma + layout->anchor.fp) };

	if (!thread || anchor.sp < sp)
		return (struct pp_hotspot_anchor){ 0 };
	/* A caller may leave the pc out, if it is the word under its sp. */
	anchor.pc = pp_code_address(
		anchor.pc ?: pp_hotspot_word(reading, anchor.sp - sizeof(uint64_t)));
	return anchor;
}
