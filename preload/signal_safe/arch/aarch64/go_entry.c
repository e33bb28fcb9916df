/*
 * Diverting a system call of Go's. The function runtime.exit is sixteen bytes long and has no
 * padding. A jump fills all of it, which its neighbours' calls can reach:
 *
 *	 0  ldrsw x0, [sp, #8]		 0  ldr x16, 8
 *	 4  mov x8, #SYS_exit_group	 4  br x16
 *	 8  svc #0			 8  .quad pp_go_entry
 *	12  ret
 *
 * So the calls of execve come the same way, and are told from an exit by their return addresses.
 */
#include <sys/syscall.h>

#include "preload/signal_safe/arch/arch.h"
#include "unwind/arch.h"

enum { CALL = 0x94000000, CALL_DISTANCE_MASK = 0x03ffffff, MAX_SITES = 4 };

long (*pp_arch_go_handler)(const struct pp_go_call *call);

/* They are filled in before the code is rewritten. */
static struct exec_site {
	uint64_t return_avma;
	bool is_by_stack;
} sites[MAX_SITES];

/*
 * syscall.RawSyscall takes the number and three arguments, and returns two results and an errno: in
 * x0 to x3, or before Go 1.19 in the words above the one at sp. `registers` are x0 to x3.
 */
static __attribute__((used)) void pass_on(long *registers, long *stack, uint64_t return_avma)
{
	struct pp_go_call call = { SYS_exit_group, { (int)stack[1] }, return_avma };
	long *results = registers;

	for (size_t i = 0; i < MAX_SITES; i++) {
		const long *given = sites[i].is_by_stack ? stack + 1 : registers;

		if (sites[i].return_avma != return_avma)
			continue;
		call = (struct pp_go_call){ given[0],
					    { given[1], given[2], given[3] },
					    return_avma };
		results = sites[i].is_by_stack ? stack + 5 : registers;
	}
	results[2] = pp_arch_go_handler(&call);
	results[1] = 0;
	results[0] = -1;
}

__attribute__((visibility("hidden"))) extern const char pp_go_entry[];

/* The word under sp is Go's too: it has the caller's saved fp. */
__asm__(".text\n"
	".balign 4\n"
	".globl pp_go_entry\n"
	".hidden pp_go_entry\n"
	".type pp_go_entry, @function\n"
	"pp_go_entry:\n"
	"	.cfi_startproc\n"
	"	hint 34\n" /* bti c */
	"	stp x29, x30, [sp, -64]!\n"
	"	.cfi_adjust_cfa_offset 64\n"
	"	.cfi_offset x29, -64\n"
	"	.cfi_offset x30, -56\n"
	"	mov x29, sp\n"
	"	stp x0, x1, [sp, 16]\n"
	"	stp x2, x3, [sp, 32]\n"
	"	add x0, sp, 16\n"
	"	add x1, sp, 64\n"
	"	mov x2, x30\n"
	"	bl pass_on\n"
	"	ldp x0, x1, [sp, 16]\n"
	"	ldr x2, [sp, 32]\n"
	"	ldp x29, x30, [sp], 64\n"
	"	.cfi_adjust_cfa_offset -64\n"
	"	.cfi_restore x29\n"
	"	.cfi_restore x30\n"
	"	ret\n"
	"	.cfi_endproc\n"
	".size pp_go_entry, . - pp_go_entry\n");

long pp_arch_go_call_directly(const struct pp_go_call *call)
{
	return pp_arch_syscall(call->number, call->arguments[0], call->arguments[1],
			       call->arguments[2], 0, 0, 0);
}

static struct pp_code_patch patch_of(uint64_t avma, const void *bytes, uint8_t size)
{
	struct pp_code_patch patch = { .avma = avma, .size = size };

	__builtin_memcpy(patch.bytes, bytes, size);
	return patch;
}

bool pp_arch_go_divert_exit(struct pp_bytes exit, struct pp_code_patch *patch_ret)
{
	static const uint32_t known[] = { 0xb9800be0, 0xd2800008 | SYS_exit_group << 5, 0xd4000001,
					  0xd65f03c0 };
	const struct {
		uint32_t load, jump;
		const char *entry;
	} jump = { 0x58000050, 0xd61f0200, pp_go_entry };

	*patch_ret = patch_of((uintptr_t)exit.data, &jump, sizeof(jump));
	return exit.size >= sizeof(known) && __builtin_memcmp(exit.data, known, sizeof(known)) == 0;
}

/* The direct call that follows the loading of execve's number. Returns its destination, or 0. */
static uint64_t find_exec(struct pp_bytes code, struct exec_site *site_ret)
{
	enum { NUMBER_SLOT = 8 };
	bool is_in_x0 = false, is_on_stack = false;
	struct pp_instruction at;

	for (const uint8_t *start = code.data, *next = start; pp_instruction_decode(
		     pp_cursor_over(next, code.size - (next - start)), (uintptr_t)next, &at);
	     next += at.length) {
		if (at.effect == PP_DOES_CALL && (is_in_x0 || is_on_stack)) {
			*site_ret = (struct exec_site){ (uintptr_t)next + at.length, is_on_stack };
			return at.destination == PP_DESTINATION_DIRECT ? at.destination_avma : 0;
		}
		if (at.effect == PP_DOES_JUMP || at.effect == PP_DOES_BRANCH)
			is_in_x0 = is_on_stack = false;
		else if (at.effect == PP_DOES_STORE && at.base == PP_REG_SP &&
			 at.amount == NUMBER_SLOT)
			is_on_stack = is_in_x0 && at.reg == 0;
		else if (at.effect != PP_DOES_STORE && (at.reg == 0 || at.second_reg == 0))
			is_in_x0 =
				at.effect == PP_DOES_CONSTANT && at.destination_avma == SYS_execve;
	}
	return 0;
}

uint64_t pp_arch_go_divert_exec(struct pp_bytes caller, struct pp_bytes exit,
				struct pp_code_patch patches_ret[2])
{
	enum { REACH = 1 << 27 };
	struct exec_site site;
	uint64_t callee_avma = find_exec(caller, &site);
	size_t index = 0;

	while (index < MAX_SITES && sites[index].return_avma)
		index++;
	if (!callee_avma || index == MAX_SITES)
		return 0;
	uint64_t call_avma = site.return_avma - sizeof(uint32_t);
	uint64_t distance = (uintptr_t)exit.data - call_avma;
	uint32_t call = CALL | (distance / sizeof(call) & CALL_DISTANCE_MASK);

	sites[index] = site;
	patches_ret[0] = (struct pp_code_patch){ .avma = call_avma };
	patches_ret[1] = patch_of(call_avma, &call, sizeof(call));
	return distance + REACH < 2 * (uint64_t)REACH ? callee_avma : 0;
}
