/* Reading another process's memory, with this one as the other. */
#include <glib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "outside/proc/memory.h"
#include "tests/unit/support/testing.h"

enum { PAGES = 200, BYTES = PAGES * PP_LEAST_PAGE_BYTES };

START_TEST(each_sample_reads_what_is_there_now_whatever_was_fetched_ahead)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	uint8_t *bytes =
		mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct pp_remote *remote = pp_remote_new();
	struct pp_remote_habit habit = { 0 };
	uint64_t start = (uintptr_t)bytes, places[120], word;

	for (size_t i = 0; i < G_N_ELEMENTS(places); i++)
		places[i] = g_rand_int_range(random, 2 * PP_LEAST_PAGE_BYTES, BYTES - 8) |
			    (i % 3 ? 0 : 1019);
	for (uint8_t turn = 1; turn < 20; turn++) {
		uint64_t hole = places[turn] & -(uint64_t)PP_LEAST_PAGE_BYTES;

		for (size_t i = 0; i < BYTES; i++)
			bytes[i] = turn + i / 1024;
		mprotect(bytes + hole, PP_LEAST_PAGE_BYTES, turn % 2 ? PROT_NONE : PROT_READ);
		pp_remote_begin(remote, getpid());

		struct pp_view view = pp_remote_stack(remote, start + 512, 100, &habit);

		ck_assert(pp_view_word(&view, start + 600, &word) && (uint8_t)word == turn);
		for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
			uint64_t place = MIN(places[i], BYTES - 8), avma = start + place;
			bool is_there = turn % 2 == 0 || place + 8 <= hole ||
					place >= hole + PP_LEAST_PAGE_BYTES;
			bool is_read = pp_remote_view(remote, avma, &view) &&
				       pp_view_word(&view, avma, &word);

			if (is_read != is_there ||
			    (is_read && memcmp(&word, bytes + place, 8) != 0))
				ck_abort_msg("turn %u, place %zu", turn, i);
		}
		pp_remote_end(remote);
		ck_assert_uint_gt(habit.count, 0);
		mprotect(bytes + hole, PP_LEAST_PAGE_BYTES, PROT_READ | PROT_WRITE);
	}
	pp_remote_free(remote);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(tests, each_sample_reads_what_is_there_now_whatever_was_fetched_ahead,
			    0, 3);
}
