/* The parsers of lines of /proc, held against the kernel's own and against made-up ones. */
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "format/files/maps.h"
#include "format/wall/blocked_call.h"
#include "outside/proc/files.h"
#include "outside/proc/task.h"
#include "tests/unit/support/testing.h"

START_TEST(a_thread_is_read_whatever_it_is_called)
{
	static const char *const names[] = { "plain", ") Z 1 2 3", "a\nb", "((",
					     "fifteen-letters" };
	struct pp_proc_task task = pp_task_of(pp_proc_open(getpid()), getpid());
	struct pp_task_clocks clocks;
	struct pp_task_stat stat;

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		prctl(PR_SET_NAME, names[i]);
		ck_assert(pp_task_stat(&task, &stat));
		ck_assert_str_eq(stat.name, names[i]);
		ck_assert(stat.state == 'R' && stat.layout && !stat.is_exiting);
		ck_assert_int_eq(stat.parent_pid, getppid());
	}
	uint64_t before_ns = pp_read_clock_ns(CLOCK_THREAD_CPUTIME_ID);

	ck_assert(pp_task_clocks(&task, &clocks));
	ck_assert_uint_ge(clocks.cpu_ns, before_ns);
	ck_assert_uint_le(clocks.cpu_ns, pp_read_clock_ns(CLOCK_THREAD_CPUTIME_ID));
	pp_task_close(&task);
}
END_TEST

static uint64_t any_number(GRand *random)
{
	return ((uint64_t)g_rand_int(random) << 32 | g_rand_int(random)) >>
	       g_rand_int_range(random, 0, 64);
}

START_TEST(a_stat_line_gives_its_fields_and_no_part_of_one_gives_others)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	g_autoptr(GString) line = g_string_new("7 (a) b) S");
	uint64_t fields[53];
	struct pp_task_stat stat;

	for (unsigned field = 4; field <= 52; field++) {
		fields[field] = any_number(random) % G_MAXINT32;
		g_string_append_printf(line, field == 8 || field == 19 ? " -%lu" : " %lu",
				       fields[field]);
	}
	ck_assert(pp_task_stat_parse(line->str, &stat));
	ck_assert_uint_eq(stat.thread_count, fields[20]);
	ck_assert_uint_eq(stat.start_ticks, fields[22]);
	ck_assert_uint_eq(stat.exit_status, fields[52]);
	while (line->len > 0) {
		g_autofree char *part = g_strdup(g_string_truncate(line, line->len - 1)->str);

		if (pp_task_stat_parse(part, &stat))
			ck_assert_uint_eq(stat.thread_count, fields[20]);
	}
}
END_TEST

START_TEST(a_mapping_is_read_back)
{
	static const char *const names[] = { "", "[vdso]", "/a b/lib x.so", "/memfd:x", "//anon" };
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	const char *name = names[_i % G_N_ELEMENTS(names)];
	bool is_path = _i % 5 == 2 || _i % 5 == 3, is_deleted = is_path && _i % 2, is_code = _i % 3;
	uint64_t start = any_number(random), end = any_number(random), offset = any_number(random);
	uint64_t inode = any_number(random);
	g_autofree char *line = g_strdup_printf("%08lx-%08lx %s %08lx fe:%02x %lu %*s%s%s", start,
						end, is_code ? "r-xp" : "rw-s", offset, _i, inode,
						_i % 20, "", name, is_deleted ? " (deleted)" : "");
	struct pp_mapped mapped = pp_mapped_parse(line);

	ck_assert(mapped.start_avma == start && mapped.end_avma == end && mapped.offset == offset);
	ck_assert(mapped.major == 0xfe && mapped.minor == (unsigned)_i && mapped.inode == inode);
	ck_assert(mapped.is_executable == is_code && mapped.is_deleted == is_deleted);
	ck_assert_str_eq(mapped.name, name);
	ck_assert_ptr_eq(mapped.path, is_path ? mapped.name : NULL);
}
END_TEST

START_TEST(a_blocked_call_is_read_back)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	uint64_t sp = any_number(random), pc = any_number(random), timeout = _i % 2;
	g_autofree char *outside_call = g_strdup_printf("-1 0x%lx 0x%lx\n", sp, pc);
	g_autofree char *in_futex = g_strdup_printf(
		"%d 0x10 0x189 0x0 0x%lx 0x0 0xff 0x%lx 0x%lx\n", SYS_futex, timeout, sp, pc);
	struct pp_blocked_call call = pp_blocked_call_parse(outside_call);

	ck_assert(!call.is_in_call && call.sp == sp && call.pc == pc);
	ck_assert_uint_eq(pp_blocked_call_sample(&call).flags, 0);
	call = pp_blocked_call_parse(in_futex);
	ck_assert(call.number == SYS_futex && call.arguments[5] == 0xff);
	ck_assert(call.sp == sp && call.pc == pc);
	ck_assert_uint_eq(pp_blocked_call_sample(&call).flags,
			  PP_SAMPLE_HAS_SYSCALL | (timeout ? 0 : PP_SAMPLE_UNTIMED_WAIT));
}
END_TEST

START_TEST(status_environ_and_auxv_give_their_fields)
{
	const char *status = "Name:\tx\nUid:\t1\t2\t3\t4\nNSpid:\t500\t7\n9\nSigBlk:\t0000001f\n";
	static const char entries[] = "AB=1\0A=\0B=x=y\0C";

	ck_assert_uint_eq(pp_proc_field(status, "\nSigBlk:", 16), 31);
	ck_assert_uint_eq(pp_proc_field(status, "\nPPid:", 10), 0);
	ck_assert_uint_eq(pp_proc_effective_uid(status), 2);
	ck_assert_int_eq(pp_proc_own_id(status, 500), 7);
	ck_assert_int_eq(pp_proc_own_id(NULL, 500), 500);
	ck_assert_str_eq(pp_proc_variable(entries, sizeof(entries) - 1, "A"), "");
	ck_assert_str_eq(pp_proc_variable(entries, sizeof(entries) - 1, "B"), "x=y");
	ck_assert_ptr_null(pp_proc_variable(entries, sizeof(entries) - 1, "C"));
	ck_assert_uint_eq(pp_proc_auxv(PP_PROC_SELF, AT_PHDR), getauxval(AT_PHDR));
	ck_assert_uint_eq(pp_proc_auxv(0, AT_PHDR), 0);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_test(tests, status_environ_and_auxv_give_their_fields);
	tcase_add_test(tests, a_thread_is_read_whatever_it_is_called);
	tcase_add_loop_test(tests, a_stat_line_gives_its_fields_and_no_part_of_one_gives_others, 0,
			    10);
	tcase_add_loop_test(tests, a_mapping_is_read_back, 0, 30);
	tcase_add_loop_test(tests, a_blocked_call_is_read_back, 0, 10);
}
