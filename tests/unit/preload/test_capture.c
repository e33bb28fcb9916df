/* From registers to a sample in a thread's buffer, through the chain of annotators. */
#include <glib.h>
#include <ucontext.h>

#include "preload/blocking/thread_pool.h"
#include "preload/signal_safe/capture/annotate.h"
#include "preload/signal_safe/capture/capture.h"
#include "preload/signal_safe/state/counters.h"
#include "preload/signal_safe/state/sample_buffer.h"
#include "preload/signal_safe/state/thread.h"
#include "tests/unit/support/testing.h"
#include "unwind/arch.h"
#include "unwind/memory/target.h"
#include "unwind/unwinder.h"

enum { FIRST = 8, SECOND = 9 };

static struct pp_thread *thread;
static struct pp_stream_sample samples[8];
static uint64_t frames[G_N_ELEMENTS(samples)][PP_STACK_MAX_FRAMES], counts[PP_COUNTERS];
static size_t sample_count;

static void keep_sample(struct pp_thread *owner, const struct pp_stream_sample *sample,
			uint32_t shared)
{
	size_t place = sample_count++ % G_N_ELEMENTS(samples);

	ck_assert(owner == thread && shared <= sample->depth);
	samples[place] = *sample;
	samples[place].frames =
		memcpy(frames[place], sample->frames, sample->depth * sizeof(uint64_t));
}

static void keep_count(const struct pp_record *record)
{
	counts[record->count.counter] += record->count.amount;
}

static size_t drain(void)
{
	sample_count = 0;
	pp_samples_drain(thread, keep_sample);
	pp_counters_drain(keep_count);
	return sample_count;
}

/* As a hook would. Returns its own return address, less one. */
static __attribute__((noinline)) uint64_t capture_here(uint64_t weight)
{
	ucontext_t context;
	struct pp_origin origin = { 0 };

	getcontext(&context);
	pp_regs_from_context(&origin.regs, &context);
	thread->capture.throttled_until_ns = 0;
	pp_capture(thread, &origin, weight, 0);
	return (uintptr_t)__builtin_return_address(0) - 1;
}

static void assert_sample(size_t index, uint64_t weight, uint64_t caller)
{
	const struct pp_stream_sample *sample = &samples[index];

	ck_assert_uint_eq(sample->weight, weight);
	ck_assert_int_eq(sample->stop, PP_STOP_ROOT);
	ck_assert_uint_eq(sample->frames[sample->depth - 2], caller);
}

START_TEST(samples_have_their_weight_and_their_whole_stack)
{
	thread = pp_thread_claim();

	uint64_t first = capture_here(1000), second = capture_here(64);

	pp_capture(thread, NULL, 7, PP_SAMPLE_IN_KERNEL);

	uint64_t third = capture_here(2000);

	ck_assert_uint_eq(drain(), 4);
	assert_sample(0, 1000, first);
	assert_sample(1, 64, second);
	ck_assert(samples[2].depth == 0 && samples[2].stop == PP_STOP_UNSEEN &&
		  samples[2].weight == 7 && samples[2].flags == PP_SAMPLE_IN_KERNEL);
	assert_sample(3, 2000, third);
	ck_assert_mem_eq(frames[3], frames[0], (samples[0].depth - 2) * sizeof(uint64_t));
}
END_TEST

static void interrupt_once(struct pp_annotation *annotation __attribute__((unused)))
{
	static bool is_done;

	if (is_done)
		return;
	is_done = true;
	capture_here(300);
}

START_TEST(a_capture_inside_a_capture_harms_neither_and_is_not_hidden)
{
	thread = pp_thread_claim();
	pp_annotator_enable(PP_ANNOTATOR_TASKS, interrupt_once);

	uint64_t first = capture_here(64), second = capture_here(1000);

	ck_assert_uint_eq(drain(), 2);
	assert_sample(0, 364, first);
	assert_sample(1, 1000, second);
	ck_assert(counts[PP_COUNT_LOST_SAMPLES] == 0 && counts[PP_COUNT_LOST_NS] == 0);
}
END_TEST

static __attribute__((noinline)) uint64_t walk_here(struct pp_stream_sample *stack_ret)
{
	ucontext_t context;
	struct pp_origin origin = { 0 };

	getcontext(&context);
	pp_regs_from_context(&origin.regs, &context);
	pp_capture_stack(thread, &origin, stack_ret);
	return (uintptr_t)__builtin_return_address(0) - 1;
}

/* Both of its walks have this frame, which the sample before them has not. */
static __attribute__((noinline)) uint64_t walk_then_capture(void)
{
	struct pp_stream_sample stack;

	thread->capture.throttled_until_ns = PP_NEVER;
	uint64_t caller = walk_here(&stack);

	ck_assert_uint_eq(stack.frames[stack.depth - 2], caller);
	capture_here(2000);
	ck_assert_uint_eq(drain(), 2);
	return (uintptr_t)__builtin_return_address(0) - 1;
}

START_TEST(a_walk_for_the_heap_is_not_throttled_and_spoils_no_sample_of_time)
{
	thread = pp_thread_claim();
	capture_here(1000);

	uint64_t caller = walk_then_capture();

	ck_assert_uint_eq(frames[1][samples[1].depth - 3], caller);
}
END_TEST

START_TEST(a_throttled_thread_carries_time_to_its_next_sample)
{
	thread = pp_thread_claim();
	thread->capture.throttled_until_ns = PP_NEVER;
	pp_capture(thread, &(struct pp_origin){ 0 }, 400, 0);
	ck_assert_uint_eq(drain(), 0);

	uint64_t caller = capture_here(1000);

	ck_assert_uint_eq(drain(), 1);
	assert_sample(0, 1400, caller);
}
END_TEST

START_TEST(a_full_buffer_counts_what_it_drops_and_recovers)
{
	static const uint64_t deep[1000] = { 1, 2, 3 };
	struct pp_stream_sample sample = { .weight = 10,
					   .frames = deep,
					   .depth = G_N_ELEMENTS(deep) };
	size_t stored = 0;

	thread = pp_thread_claim();
	pp_thread_map_buffers(thread);
	while (pp_samples_store(thread, &sample, 0))
		stored++;
	ck_assert(!pp_samples_store(thread, &sample, 0));
	ck_assert_uint_eq(drain(), stored);
	ck_assert(counts[PP_COUNT_LOST_SAMPLES] == 2 && counts[PP_COUNT_LOST_NS] == 20);
	ck_assert(pp_samples_store(thread, &sample, 999));
	ck_assert_uint_eq(drain(), 1);
	ck_assert_mem_eq(samples[0].frames, deep, sizeof(deep));
}
END_TEST

enum { RACED_SAMPLES = 200000 };

/* Sample N has the frames N / 100, N / 10 and N. */
static void *store_many(void *unused)
{
	for (uint64_t n = 0, last = UINT64_MAX; n < RACED_SAMPLES; last = n++) {
		const uint64_t stack[] = { n / 100, n / 10, n };

		while (!pp_samples_store(
			thread,
			&(struct pp_stream_sample){ .weight = n, .frames = stack, .depth = 3 },
			(last / 100 == n / 100) + (last / 10 == n / 10)))
			g_thread_yield();
	}
	return unused;
}

static void check_next(struct pp_thread *owner, const struct pp_stream_sample *sample,
		       uint32_t shared)
{
	uint64_t n = sample_count++;

	if (owner != thread || shared > 2 || sample->weight != n || sample->frames[0] != n / 100 ||
	    sample->frames[1] != n / 10 || sample->frames[2] != n)
		ck_abort_msg("sample %lu is wrong", n);
}

START_TEST(the_sampler_reads_each_sample_once_while_more_are_stored)
{
	thread = pp_thread_claim();
	pp_thread_map_buffers(thread);

	GThread *writer = g_thread_new(NULL, store_many, NULL);

	while (sample_count < RACED_SAMPLES)
		pp_samples_drain(thread, check_next);
	g_thread_join(writer);
	ck_assert_uint_eq(drain(), 0);
}
END_TEST

static uint64_t marker(unsigned kind, uint64_t value)
{
	return (uint64_t)kind << PP_FRAME_KIND_SHIFT | value;
}

static void first_annotator(struct pp_annotation *annotation)
{
	pp_annotation_pass(annotation, 1);
	pp_annotation_add(annotation, marker(FIRST, 1));
	pp_annotation_pass(annotation, 3);
	pp_annotation_add(annotation, marker(FIRST, 3));
	annotation->mark = PP_MARK_MANAGED;
}

static void second_annotator(struct pp_annotation *annotation)
{
	for (uint32_t native_count = 0; native_count < 3; native_count++) {
		pp_annotation_pass(annotation, native_count);
		pp_annotation_add(annotation, marker(SECOND, annotation->mark));
	}
}

static struct pp_stream_sample annotate(const uint64_t *native, uint32_t depth)
{
	struct pp_stream_sample sample = { 0 };

	pp_annotate(pp_thread_claim(), &(struct pp_target){ 0 }, &(struct pp_regs){ 0 },
		    &(struct pp_walk){ .frames = native, .depth = depth }, frames[0], &sample);
	return sample;
}

START_TEST(each_annotator_keeps_what_the_one_before_has_added)
{
	const uint64_t native[] = { 0xa, 0xb, 0xc }, second = marker(SECOND, PP_MARK_MANAGED);
	const uint64_t want[] = { second, 0xa, marker(FIRST, 1), second, 0xb,
				  second, 0xc, marker(FIRST, 3) };

	ck_assert_ptr_eq(annotate(native, 3).frames, native);
	pp_annotator_enable(1, second_annotator);
	pp_annotator_enable(0, first_annotator);

	struct pp_stream_sample sample = annotate(native, 3);

	ck_assert_uint_eq(sample.depth, G_N_ELEMENTS(want));
	ck_assert_mem_eq(sample.frames, want, sizeof(want));
	ck_assert(sample.mark == PP_MARK_MANAGED && sample.stop == PP_STOP_ROOT);
}
END_TEST

static void add_too_many(struct pp_annotation *annotation)
{
	pp_annotation_pass(annotation, 2);
	for (int i = 0; i < PP_STACK_MAX_FRAMES; i++)
		pp_annotation_add(annotation, marker(SECOND, 0));
}

START_TEST(annotations_that_do_not_fit_mark_the_stack_as_cut_and_drop_no_frame)
{
	const uint64_t native[] = { 0xa, 0xb, 0xc };

	if (_i)
		pp_annotator_enable(0, first_annotator);
	pp_annotator_enable(1, add_too_many);

	struct pp_stream_sample sample = annotate(native, 3);

	ck_assert_uint_eq(sample.depth, PP_STACK_MAX_FRAMES);
	ck_assert_int_eq(sample.stop, PP_STOP_FULL);
	ck_assert(sample.frames[0] == 0xa && sample.frames[1 + _i] == 0xb &&
		  sample.frames[sample.depth - 1 - _i] == 0xc);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_test(tests, samples_have_their_weight_and_their_whole_stack);
	tcase_add_test(tests, a_capture_inside_a_capture_harms_neither_and_is_not_hidden);
	tcase_add_test(tests, a_walk_for_the_heap_is_not_throttled_and_spoils_no_sample_of_time);
	tcase_add_test(tests, a_throttled_thread_carries_time_to_its_next_sample);
	tcase_add_test(tests, a_full_buffer_counts_what_it_drops_and_recovers);
	tcase_add_test(tests, the_sampler_reads_each_sample_once_while_more_are_stored);
	tcase_add_test(tests, each_annotator_keeps_what_the_one_before_has_added);
	tcase_add_loop_test(
		tests, annotations_that_do_not_fit_mark_the_stack_as_cut_and_drop_no_frame, 0, 2);
}
