/* System calls are named by the recording's machine. */
#include <sys/syscall.h>

#include "analyze/model/cpu.h"
#include "tests/unit/support/testing.h"

static const struct {
	uint16_t machine;
	unsigned number;
	const char *want;
} calls[] = {
	{ EM_X86_64, 0, "read" },
	{ EM_X86_64, 202, "futex" },
	{ EM_X86_64, 400, "syscall 400" }, // a gap in the table
	{ EM_X86_64, 9999, "syscall 9999" },
	{ EM_X86_64, 449, "futex_waitv" },
	{ EM_AARCH64, 63, "read" },
	{ EM_AARCH64, 98, "futex" },
	{ EM_AARCH64, 202, "accept" },
	{ EM_AARCH64, 449, "futex_waitv" },
	{ EM_RISCV, 202, "syscall 202" },
	{ EM_NONE, 0, "syscall 0" },
// The kernel's own headers, for the calls in which threads mostly wait.
#define OWN(name)                                                                                  \
	{                                                                                          \
		PP_OWN_MACHINE, SYS_##name, #name                                                  \
	}
	OWN(ppoll),
	OWN(accept4),
	OWN(clock_nanosleep),
	OWN(epoll_pwait2),
	OWN(io_uring_enter),
	OWN(wait4),
};

START_TEST(a_call_has_its_own_machines_name_or_its_number)
{
	struct pp_short_text name = pp_syscall_name(calls[_i].machine, calls[_i].number);

	ck_assert_str_eq(name.text, calls[_i].want);
}
END_TEST

START_TEST(a_recording_that_names_no_machine_is_from_x86_64)
{
	ck_assert_uint_eq(pp_recorded_machine(&(struct pp_process_record){ 0 }), EM_X86_64);
	ck_assert_uint_eq(pp_recorded_machine(&(struct pp_process_record){ .machine = EM_AARCH64 }),
			  EM_AARCH64);
	ck_assert_uint_eq(
		pp_recorded_machine(&(struct pp_process_record){ .machine = 1 << 16 | EM_X86_64 }),
		EM_NONE);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(tests, a_call_has_its_own_machines_name_or_its_number, 0,
			    G_N_ELEMENTS(calls));
	tcase_add_test(tests, a_recording_that_names_no_machine_is_from_x86_64);
}
