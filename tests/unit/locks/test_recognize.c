/* Locks as each version of glibc and musl lays them out, and waits that only look like them. */
#include <glib.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "interpreters/base/pthread.h"
#include "locks/owner.h"
#include "locks/wait.h"
#include "tests/unit/support/testing.h"

enum { BASE = 0x10000000, LOCK = BASE + 256, PTHREAD = BASE + 1024, STATE = BASE + 3072 };
enum { OWNER = 4711, OTHER = 4712, DEAD = 99 };
enum {
	WAIT = FUTEX_WAIT_PRIVATE,
	BITSET = FUTEX_WAIT_BITSET_PRIVATE | FUTEX_CLOCK_REALTIME,
	TIMED = 1 << 16, /* not of the operation: it stands for a timeout */
};

static uint32_t words[1024];

static uint32_t *at(uint64_t avma)
{
	return &words[(avma - BASE) / 4];
}

static uint32_t find_thread(G_GNUC_UNUSED void *context, uint32_t tid)
{
	return tid == OWNER || tid == OTHER ? tid : 0;
}

static const struct pp_target target = { .stack = { (const void *)words, BASE, sizeof(words) } };
static const struct pp_lock_process process = { &target, find_thread, NULL };

static struct pp_lock_wait wait_on(uint64_t avma, uint32_t operation, uint32_t value)
{
	return pp_lock_wait_begin(
		&process, &(struct pp_blocked_call){ .is_in_call = true,
						     .number = SYS_futex,
						     .arguments = { avma, operation & ~TIMED, value,
								    operation & TIMED } });
}

/* Memory with nothing but a thread of glibc's. */
static void reset(void)
{
	memset(words, 0, sizeof(words));
	*at(PTHREAD + PP_GLIBC_KEYS_OFFSET) = PTHREAD + PP_GLIBC_FIRST_KEYS_OFFSET;
	*at(PTHREAD + PP_GLIBC_TID_OFFSET) = OWNER;
}

#define HELD (FUTEX_WAITERS | OWNER)

static const struct {
	uint32_t lock[8];
	uint32_t futex_offset, operation, value;
	enum pp_lock_shape shape;
	enum pp_holder_state state;
} locks[] = {
	{ { 2, 0, OWNER, 1, 0 }, 0, WAIT, 2, PP_SHAPE_MUTEX, PP_HOLDER_THREAD },
	{ { 2, 3, OWNER, 1, 1 | 512 }, 0, WAIT, 2, PP_SHAPE_MUTEX, PP_HOLDER_THREAD },
	{ { 2, 0, OWNER, 1, 0 }, 0, BITSET | TIMED, 2, PP_SHAPE_MUTEX, PP_HOLDER_THREAD },
	{ { 2, 0, DEAD, 1, 128 }, 0, FUTEX_WAIT, 2, PP_SHAPE_MUTEX, PP_HOLDER_ABSENT },
	{ { 1 << 19 | 2, 1, OWNER, 1, 64 },
	  0,
	  WAIT,
	  1 << 19 | 2,
	  PP_SHAPE_MUTEX,
	  PP_HOLDER_THREAD },
	/* An arena of malloc, whose `have_fastchunks` is no thread id. */
	{ { 2, 0, 1, 0, 0 }, 0, WAIT, 2, PP_SHAPE_MUTEX, PP_HOLDER_UNKNOWN },
	{ { HELD, 1, 0, 1, 144 }, 0, FUTEX_WAIT, HELD, PP_SHAPE_ROBUST_MUTEX, PP_HOLDER_THREAD },
	{ { HELD, 1, 0, 1, 32 }, 0, FUTEX_LOCK_PI, 0, PP_SHAPE_ROBUST_MUTEX, PP_HOLDER_THREAD },
	{ { 1, HELD, 1 }, 4, WAIT, HELD, PP_SHAPE_MUSL_MUTEX, PP_HOLDER_THREAD },
	{ { 0, 0x80000010, 1 }, 4, WAIT, 0x80000010, PP_SHAPE_MUSL_MUTEX, PP_HOLDER_UNKNOWN },
	{ { 11, 0, 3, 1, 0, 0, OWNER }, 8, BITSET, 3, PP_SHAPE_RWLOCK, PP_HOLDER_THREAD },
	{ { 3, 1, 1, 3, 0, 0, OWNER }, 12, WAIT, 3, PP_SHAPE_RWLOCK, PP_HOLDER_THREAD },
	{ { 10, 0, 2, 1 }, 8, WAIT, 2, PP_SHAPE_RWLOCK, PP_HOLDER_READERS },
	{ { 14, 0, 2, 1 }, 0, BITSET, 14, PP_SHAPE_RWLOCK, PP_HOLDER_READERS },
	{ { 0, 0, 7, 0, 1, 0, OWNER }, 8, WAIT, 7, PP_SHAPE_OLD_RWLOCK, PP_HOLDER_THREAD },
	{ { 0, 2, 0, 0, 0, 1 }, 12, WAIT, 0, PP_SHAPE_OLD_RWLOCK, PP_HOLDER_READERS },
	{ { 2, 1, PTHREAD }, 0, WAIT, 2, PP_SHAPE_STREAM, PP_HOLDER_THREAD },
	/* Rust's Mutex, around data that looks like an owner. */
	{ { 2, 0, OWNER, 1 },
	  0,
	  FUTEX_WAIT_BITSET_PRIVATE,
	  2,
	  PP_SHAPE_CONTENDED_WORD,
	  PP_HOLDER_UNKNOWN },
	/* The signals of a condition variable, from glibc 2.41 on. */
	{ { 2 }, 0, BITSET | TIMED, 2, PP_SHAPE_WORD, PP_HOLDER_UNKNOWN },
};

START_TEST(each_layout_gives_its_lock_and_holder)
{
	uint64_t frames[PP_LOCK_WAIT_FRAMES];

	reset();
	memcpy(at(LOCK), locks[_i].lock, sizeof(locks[_i].lock));

	struct pp_lock_wait wait =
		wait_on(LOCK + locks[_i].futex_offset, locks[_i].operation, locks[_i].value);
	unsigned count = pp_lock_wait_frames(&wait, frames);
	struct pp_lock_place place = pp_lock_frame_place(frames[0]);

	ck_assert_uint_eq(place.avma, LOCK);
	ck_assert_uint_eq(place.shape, locks[_i].shape);
	ck_assert_uint_eq(place.futex_offset, locks[_i].futex_offset);
	ck_assert_uint_eq(count == 2 ? pp_holder_frame_holder(frames[1]).state : 0,
			  locks[_i].state);
	if (locks[_i].state == PP_HOLDER_THREAD)
		ck_assert_uint_eq(pp_holder_frame_holder(frames[1]).tid, OWNER);
}
END_TEST

START_TEST(the_interpreter_lock_is_found_with_any_glibc_and_python)
{
	static const unsigned futex_offsets[] = { 4, 32, 36, 40, 44 };
	static const unsigned thread_offsets[] = { 176, 152, 136, 168 };
	unsigned thread_offset = thread_offsets[_i / 5];

	reset();
	memcpy(at(LOCK), (uint64_t[]){ 5000, STATE, 1, 17 }, 32);
	*at(STATE + thread_offset) = PTHREAD;
	*at(STATE + thread_offset + 8) = thread_offset == 176 ? 0 : DEAD;

	struct pp_lock_wait wait = wait_on(LOCK + 32 + futex_offsets[_i % 5], BITSET | TIMED, 0);

	ck_assert(wait.lock.shape == PP_SHAPE_GIL && wait.lock.avma == LOCK);
	ck_assert(wait.holder.tid == OWNER && !wait.holder.is_timed);
}
END_TEST

START_TEST(a_change_of_owner_is_told_once)
{
	reset();
	memcpy(at(LOCK), locks[0].lock, sizeof(locks[0].lock));

	struct pp_lock_wait wait = wait_on(LOCK, WAIT, 2);

	ck_assert(!pp_lock_wait_follow(&process, &wait));
	*at(LOCK + 8) = OTHER;
	ck_assert(pp_lock_wait_follow(&process, &wait) && wait.holder.tid == OTHER);
	ck_assert(!pp_lock_wait_follow(&process, &wait));
}
END_TEST

START_TEST(a_join_has_its_thread_and_a_semaphore_has_nothing)
{
	reset();
	ck_assert_uint_eq(wait_on(PTHREAD + PP_GLIBC_TID_OFFSET, FUTEX_WAIT, OWNER).holder.tid,
			  OWNER);
	ck_assert_uint_eq(
		wait_on(PTHREAD + PP_GLIBC_JOINSTATE_OFFSET, FUTEX_WAIT_BITSET, 2).lock.shape,
		PP_SHAPE_THREAD);
	ck_assert_uint_eq(wait_on(LOCK, BITSET, 0).lock.avma, 0);
}
END_TEST

static bool view_own(G_GNUC_UNUSED void *context, uint64_t avma, struct pp_view *view_ret)
{
	*view_ret = (struct pp_view){ (const void *)avma, avma, sizeof(uint64_t) };
	return true;
}

static void *find_own_tid(G_GNUC_UNUSED void *unused)
{
	struct pp_memory memory = { .target = &(struct pp_target){ .view = view_own } };

	ck_assert_uint_eq(pp_pthread_tid(&memory, pthread_self()), syscall(SYS_gettid));
	ck_assert(pp_is_same_pthread(pthread_self(), (uint64_t)__builtin_thread_pointer()));
	return NULL;
}

START_TEST(the_threads_of_this_glibc_are_known)
{
	find_own_tid(NULL);
	g_thread_join(g_thread_new(NULL, find_own_tid, NULL));
}
END_TEST

START_TEST(garbage_names_only_live_threads_and_keeps_the_futex_address)
{
	static const uint32_t values[] = { 0, 0, 1, 2, 3, OWNER, DEAD, HELD, PTHREAD, STATE, ~0U };
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);

	for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
		words[i] = values[g_rand_int(random) % G_N_ELEMENTS(values)];
	for (uint64_t avma = BASE - 8; avma < BASE + sizeof(words) + 8; avma += 4) {
		struct pp_lock_wait wait =
			wait_on(avma, locks[g_rand_int(random) % G_N_ELEMENTS(locks)].operation,
				values[g_rand_int(random) % G_N_ELEMENTS(values)]);

		ck_assert((wait.holder.state == PP_HOLDER_THREAD) ==
			  (find_thread(NULL, wait.holder.tid) != 0));
		ck_assert(wait.lock.avma == 0 || wait.lock.shape == PP_SHAPE_THREAD ||
			  wait.lock.avma + wait.lock.futex_offset == avma);
	}
}
END_TEST

/* Programs on arm64 have all of their memory above 2^47. */
START_TEST(a_lock_is_known_at_any_address_of_48_bits)
{
	static const uint64_t avmas[] = { 0x7ffffffffff8, 0x800000000000, 0xaaaaaaac0018,
					  0xfffffffffff8 };
	uint64_t frames[PP_LOCK_WAIT_FRAMES];
	struct pp_lock_wait wait = wait_on(avmas[_i], WAIT, 2);

	ck_assert_uint_gt(pp_lock_wait_frames(&wait, frames), 0);
	struct pp_lock_place place = pp_lock_frame_place(frames[0]);

	ck_assert_uint_eq(place.avma, avmas[_i]);
	ck_assert(place.shape == PP_SHAPE_CONTENDED_WORD && place.futex_offset == 0);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(tests, each_layout_gives_its_lock_and_holder, 0, G_N_ELEMENTS(locks));
	tcase_add_loop_test(tests, the_interpreter_lock_is_found_with_any_glibc_and_python, 0, 20);
	tcase_add_loop_test(tests, a_lock_is_known_at_any_address_of_48_bits, 0, 4);
	tcase_add_test(tests, a_change_of_owner_is_told_once);
	tcase_add_test(tests, the_threads_of_this_glibc_are_known);
	tcase_add_test(tests, a_join_has_its_thread_and_a_semaphore_has_nothing);
	tcase_add_loop_test(tests, garbage_names_only_live_threads_and_keeps_the_futex_address, 0,
			    10);
}
