/* A thread's block, from its claim to its release by the thread or by the sampler. */
#include <glib.h>

#include "preload/blocking/thread_pool.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/thread.h"
#include "preload/signal_safe/state/thread_table.h"
#include "tests/unit/support/testing.h"
#include "unwind/unwinder.h"

extern const struct pp_component pp_component_thread_pool;

static struct pp_thread *live_thread(uint32_t tid)
{
	struct pp_thread *thread = pp_thread_claim();

	thread->tid = tid;
	pp_thread_publish(thread);
	return thread;
}

START_TEST(only_a_live_thread_can_be_tracked)
{
	struct pp_thread *thread = pp_thread_claim();

	ck_assert_uint_eq(pp_threads.starting, 1);
	ck_assert(!pp_thread_track(thread));
	pp_thread_publish(thread);
	ck_assert_uint_eq(pp_threads.starting, 0);
	ck_assert(pp_thread_track(thread));
	ck_assert(pp_thread_begin_ending(thread));
	ck_assert(pp_thread_track(thread));
	pp_thread_release(thread);
	ck_assert(!pp_thread_track(thread));
}
END_TEST

START_TEST(a_thread_that_ends_untracked_stays_so)
{
	struct pp_thread *thread = live_thread(1);

	ck_assert(!pp_thread_begin_ending(thread));
	ck_assert(!pp_thread_track(thread));
}
END_TEST

START_TEST(a_thread_that_could_not_be_created_is_no_longer_starting)
{
	pp_thread_release(pp_thread_claim());
	ck_assert_uint_eq(pp_threads.starting, 0);
}
END_TEST

START_TEST(a_block_is_reused_with_nothing_of_its_last_thread)
{
	live_thread(1);

	struct pp_thread *thread = live_thread(2), fresh = *pp_thread_claim();

	pp_thread_map_buffers(thread);
	fresh.buffers = thread->buffers;
	memset(thread, 0xff, offsetof(struct pp_thread, slot));
	thread->buffers = fresh.buffers;
	memset(&thread->start_ns, 0xff, sizeof(*thread) - offsetof(struct pp_thread, start_ns));
	pp_thread_release(thread);
	ck_assert_ptr_eq(pp_thread_claim(), thread);
	ck_assert_uint_eq(pp_threads.count, 3);
	ck_assert_int_eq(thread->timer_id, -1);
	ck_assert(!thread->capture.has_walked);
	fresh.slot = 1;
	fresh.start_ns = thread->start_ns;
	ck_assert_mem_eq(thread, &fresh, sizeof(fresh));
}
END_TEST

START_TEST(the_parts_of_a_block_do_not_overlap)
{
	const size_t frames_size = PP_STACK_MAX_FRAMES * sizeof(uint64_t);
	struct pp_thread *thread = pp_thread_map();
	const stack_t altstack = pp_thread_altstack(thread);

	ck_assert(pp_thread_block_extent(thread).size <= 128 << 10 && !thread->buffers);
	ck_assert(pp_thread_of_altstack(&altstack) == thread && pp_thread_map_buffers(thread));

	const struct {
		void *start;
		size_t size;
	} parts[] = {
		{ altstack.ss_sp, altstack.ss_size },
		{ thread, sizeof(*thread) },
		{ pp_thread_walk(thread), pp_walk_size() },
		{ pp_thread_samples(thread), PP_SAMPLES_SIZE },
		{ pp_thread_scratch_frames(thread), frames_size },
		{ pp_thread_drained_frames(thread), frames_size },
		{ pp_thread_latest_frames(thread), frames_size },
		{ pp_thread_blocked_walk(thread), pp_walk_size() },
	};

	ck_assert(!pp_is_readable((uintptr_t)parts[0].start - PP_ALTSTACK_OFFSET - 1));
	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
		ck_assert(!memchr(parts[i].start, 1, parts[i].size));
		memset(parts[i].start, 1, parts[i].size);
	}
}
END_TEST

START_TEST(a_thread_is_alone_only_if_none_other_lives_or_starts)
{
	pp_self = live_thread(1);
	ck_assert(pp_thread_is_alone());

	struct pp_thread *other = pp_thread_claim();

	ck_assert(!pp_thread_is_alone());
	pp_thread_publish(other);
	ck_assert(!pp_thread_is_alone());
	pp_thread_begin_ending(other);
	ck_assert(pp_thread_is_alone());
}
END_TEST

START_TEST(a_forked_child_keeps_its_own_stack_and_tasks_and_nothing_else)
{
	struct pp_thread *freed = live_thread(1), *own = live_thread(2);

	live_thread(3);
	pp_thread_release(freed);
	pp_thread_track(own);
	own->stack_end_avma = 0x7000;
	own->tasks.depth = 2;
	own->samples_size = 48;
	own->timer_id = 5;
	pp_self = own;
	pp_component_thread_pool.after_fork();
	pp_thread_publish(own);
	ck_assert_uint_eq(pp_threads.count, 1);
	ck_assert_ptr_eq(pp_thread_from(0), own);
	ck_assert(pp_thread_is_alone());
	ck_assert(own->stack_end_avma == 0x7000 && own->tasks.depth == 2);
	ck_assert(own->samples_size == 0 && own->timer_id == -1 && own->state == PP_THREAD_LIVE);
	ck_assert_uint_eq(pp_thread_claim()->slot, 1);
}
END_TEST

enum { HOSTS = 3, LIVES = 20000 };

static _Atomic uint32_t released, shared_blocks;

/* As host/threads/lifetime.c does it. */
static void *live_many_times(void *id)
{
	for (int i = 0; i < LIVES; i++) {
		struct pp_thread *thread = live_thread((uintptr_t)id);

		// Leave the sampler time to find some, and let it keep the table small.
		if (i % 64 == 0 || pp_threads.count > 1000)
			g_thread_yield();
		shared_blocks += thread->tid != (uintptr_t)id;
		if (pp_thread_begin_ending(thread)) {
			thread->state |= PP_THREAD_ENDED;
		} else {
			pp_thread_release(thread);
			released++;
		}
	}
	return NULL;
}

START_TEST(each_block_is_released_once_by_its_thread_or_by_the_sampler)
{
	GThread *hosts[HOSTS];

	for (size_t i = 0; i < HOSTS; i++)
		hosts[i] = g_thread_new(NULL, live_many_times, (void *)(i + 1));
	while (released < HOSTS * LIVES) {
		PP_FOR_EACH_THREAD(thread) {
			if (pp_thread_track(thread) && (thread->state & PP_THREAD_ENDED)) {
				pp_thread_release(thread);
				released++;
			}
		}
	}
	for (size_t i = 0; i < HOSTS; i++)
		g_thread_join(hosts[i]);
	ck_assert_uint_eq(released, HOSTS * LIVES);
	ck_assert_uint_eq(shared_blocks, 0);

	// Every block is on the free list, once.
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	uint32_t count = pp_threads.count;

	for (uint32_t i = 0; i < count; i++)
		ck_assert(g_hash_table_add(seen, pp_thread_claim()));
	ck_assert_uint_eq(pp_threads.count, count);
	ck_assert_uint_eq(pp_threads.starting, count);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_test(tests, only_a_live_thread_can_be_tracked);
	tcase_add_test(tests, a_thread_that_ends_untracked_stays_so);
	tcase_add_test(tests, a_thread_that_could_not_be_created_is_no_longer_starting);
	tcase_add_test(tests, a_block_is_reused_with_nothing_of_its_last_thread);
	tcase_add_test(tests, the_parts_of_a_block_do_not_overlap);
	tcase_add_test(tests, a_thread_is_alone_only_if_none_other_lives_or_starts);
	tcase_add_test(tests, a_forked_child_keeps_its_own_stack_and_tasks_and_nothing_else);
	tcase_add_test(tests, each_block_is_released_once_by_its_thread_or_by_the_sampler);
}
