/*
 * Diverting a system call of Go's. The function runtime.exit is twelve bytes long, and padded to
 * 32 from Go 1.15 on, which leaves room for a jump that its neighbours' calls can reach:
 *
 *	 0  mov 8(%rsp),%edi		 0  mov 8(%rsp),%edi
 *	 4  mov $SYS_exit_group,%eax	 4  movabs $pp_go_exit_entry,%rax
 *	 9  syscall			14  jmp *%rax
 *	11  ret				16  movabs $pp_go_call_entry,%r11
 *	12  int3...			26  jmp *%r11
 */
#include <sys/syscall.h>

#include "preload/signal_safe/arch/arch.h"
#include "unwind/arch.h"

enum { EXIT_JUMP_OFFSET = 4, EXEC_JUMP_OFFSET = 16, CALL_BYTES = 5 };

long (*pp_arch_go_handler)(const struct pp_go_call *call);

__attribute__((visibility("hidden"))) extern const char pp_go_exit_entry[], pp_go_call_entry[],
	pp_go_stack_call_entry[];

_Static_assert(SYS_exit_group == 231 && SYS_execve == 0x3b, "as the code below has them");

/*
 * syscall.RawSyscall takes the number and three arguments, and returns two results and an errno:
 * in rax, rbx, rcx and rdi, or before Go 1.19 on the stack. Go keeps zero in xmm15.
 */
__asm__(".text\n"
	".globl pp_go_exit_entry, pp_go_call_entry, pp_go_stack_call_entry\n"
	".hidden pp_go_exit_entry, pp_go_call_entry, pp_go_stack_call_entry, pp_arch_go_handler\n"
	".type pp_go_exit_entry, @function\n"
	"pp_go_exit_entry:\n"
	"	.cfi_startproc\n"
	"	mov %edi, %ebx\n"
	"	mov $231, %eax\n"
	"pp_go_call_entry:\n"
	"	mov (%rsp), %rsi\n"
	"1:	push %rbp\n"
	"	.cfi_adjust_cfa_offset 8\n"
	"	.cfi_offset rbp, -16\n"
	"	mov %rsp, %rbp\n"
	"	.cfi_def_cfa_register rbp\n"
	"	push %rsi\n"
	"	push %rdi\n"
	"	push %rcx\n"
	"	push %rbx\n"
	"	push %rax\n"
	"	mov %rsp, %rdi\n"
	"	and $-16, %rsp\n"
	"	call *pp_arch_go_handler(%rip)\n"
	"	mov %rax, %rcx\n"
	"	mov $-1, %rax\n"
	"	xor %ebx, %ebx\n"
	"	xorps %xmm15, %xmm15\n"
	"	leave\n"
	"	.cfi_def_cfa rsp, 8\n"
	"	.cfi_restore rbp\n"
	"	ret\n"
	"pp_go_stack_call_entry:\n"
	"	mov (%rsp), %rsi\n"
	"	mov 8(%rsp), %rax\n"
	"	mov 16(%rsp), %rbx\n"
	"	mov 24(%rsp), %rcx\n"
	"	mov 32(%rsp), %rdi\n"
	"	call 1b\n"
	"	mov %rax, 40(%rsp)\n"
	"	mov %rbx, 48(%rsp)\n"
	"	mov %rcx, 56(%rsp)\n"
	"	ret\n"
	"	.cfi_endproc\n"
	".size pp_go_exit_entry, . - pp_go_exit_entry\n");

long pp_arch_go_call_directly(const struct pp_go_call *call)
{
	return pp_arch_syscall(call->number, call->arguments[0], call->arguments[1],
			       call->arguments[2], 0, 0, 0);
}

static bool has_bytes(struct pp_bytes code, size_t offset, const char *bytes, size_t size)
{
	return offset + size <= code.size &&
	       __builtin_memcmp((const char *)code.data + offset, bytes, size) == 0;
}

#define HAS_BYTES(code, offset, text) has_bytes(code, offset, text, sizeof(text) - 1)

static void append(struct pp_code_patch *patch, const void *bytes, size_t size)
{
	__builtin_memcpy(patch->bytes + patch->size, bytes, size);
	patch->size += size;
}

bool pp_arch_go_divert_exit(struct pp_bytes exit, struct pp_code_patch *patch_ret)
{
	const char *entry = pp_go_exit_entry;

	*patch_ret = (struct pp_code_patch){ .avma = (uintptr_t)exit.data + EXIT_JUMP_OFFSET };
	append(patch_ret, "\x48\xb8", 2);
	append(patch_ret, &entry, sizeof(entry));
	append(patch_ret, "\xff\xe0", 2);
	return HAS_BYTES(exit, 0, "\x8b\x7c\x24\x08\xb8\xe7\0\0\0\x0f\x05\xc3\xcc\xcc\xcc\xcc");
}

/* The direct call that follows the loading of execve's number, and that call's convention. */
static bool find_exec(struct pp_bytes code, size_t *offset_ret, struct pp_instruction *call_ret,
		      const char **entry_ret)
{
	const uint8_t *start = code.data;

	*entry_ret = NULL;
	for (size_t offset = 0;
	     pp_instruction_decode(pp_cursor_over(start + offset, code.size - offset),
				   (uintptr_t)start + offset, call_ret);
	     offset += call_ret->length) {
		*offset_ret = offset;
		if (HAS_BYTES(code, offset, "\xb8\x3b\0\0\0")) /* mov $SYS_execve,%eax */
			*entry_ret = pp_go_call_entry;
		else if (HAS_BYTES(code, offset, "\x48\xc7\x04\x24\x3b\0\0\0")) /* to (%rsp) */
			*entry_ret = pp_go_stack_call_entry;
		else if (*entry_ret && HAS_BYTES(code, offset, "\xe8"))
			return true;
		else if ((call_ret->effect != PP_DOES_OTHER && call_ret->effect != PP_DOES_STORE) ||
			 HAS_BYTES(code, offset, "\x48\x89\x04\x24")) /* mov %rax,(%rsp) */
			*entry_ret = NULL;
	}
	return false;
}

uint64_t pp_arch_go_divert_exec(struct pp_bytes caller, struct pp_bytes exit,
				struct pp_code_patch patches_ret[2])
{
	uint64_t jump_avma = (uintptr_t)exit.data + EXEC_JUMP_OFFSET;
	struct pp_instruction call;
	const char *entry;
	size_t offset;

	if (!find_exec(caller, &offset, &call, &entry))
		return 0;
	patches_ret[0] = (struct pp_code_patch){ .avma = jump_avma };
	append(&patches_ret[0], "\x49\xbb", 2);
	append(&patches_ret[0], &entry, sizeof(entry));
	append(&patches_ret[0], "\x41\xff\xe3", 3);

	uint64_t call_avma = (uintptr_t)caller.data + offset;
	int32_t distance = (int32_t)(jump_avma - (call_avma + CALL_BYTES));

	patches_ret[1] = (struct pp_code_patch){ .avma = call_avma + 1 };
	append(&patches_ret[1], &distance, sizeof(distance));

	bool has_room = HAS_BYTES(exit, EXEC_JUMP_OFFSET,
				  "\xcc\xcc\xcc\xcc\xcc\xcc\xcc\xcc\xcc\xcc\xcc\xcc\xcc") ||
			has_bytes(exit, EXEC_JUMP_OFFSET, (char *)patches_ret[0].bytes,
				  patches_ret[0].size);

	return has_room && call_avma + CALL_BYTES + distance == jump_avma ? call.destination_avma
									  : 0;
}
