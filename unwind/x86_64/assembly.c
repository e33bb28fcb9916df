#include "unwind/x86_64/assembly.h"

#include "unwind/hot.h"

enum { MAX_TEXT_BYTES = 16, RDX = 1 };

/* Does `text` start from `least` to `most` bytes before `avma`? */
static bool starts_before(const struct pp_code_reader *code, uint64_t avma, unsigned least,
			  unsigned most, const char *text, size_t size)
{
	uint8_t buffer[MAX_TEXT_BYTES];

	for (unsigned back = least; back <= most; back++) {
		struct pp_cursor bytes = pp_code_fetch(code, avma - back, buffer, size);

		if (bytes.left >= size && __builtin_memcmp(bytes.at, text, size) == 0)
			return true;
	}
	return false;
}

#define STARTS_BEFORE(code, avma, least, most, text)                                               \
	starts_before(code, avma, least, most, text, sizeof(text) - 1)

PP_RARE bool pp_assembly_is_root(const struct pp_code_reader *code, uint64_t avma)
{
	/* xor %rbp,%rbp; mov %rsp,%rdi; lea _DYNAMIC(%rip),%rsi; and it ends with a call */
	return STARTS_BEFORE(code, avma, 0, 21, "\x48\x31\xed\x48\x89\xe7\x48\x8d\x35") ||
	       /* xor %ebp,%ebp; pop %rdi; call *%r9; mov %eax,%edi; and it ends with SYS_exit */
	       STARTS_BEFORE(code, avma, 0, 14, "\x31\xed\x5f\x41\xff\xd1\x89\xc7");
}

/* mov $SYS_rt_sigreturn,%rax; syscall */
static bool is_in_signal_return(const struct pp_code_reader *code, uint64_t pc)
{
	return STARTS_BEFORE(code, pc, 0, 7, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05");
}

PP_RARE bool pp_assembly_needs_step(const struct pp_code_reader *code, uint64_t pc)
{
	/* pop %rdx; mov $SYS_vfork,%eax; syscall; push %rdx */
	return is_in_signal_return(code, pc) ||
	       STARTS_BEFORE(code, pc, 1, 8, "\x5a\xb8\x3a\0\0\0\x0f\x05\x52");
}

/* The handler has returned, so sp points at the kernel's ucontext. */
static bool leave_signal_frame(struct pp_memory *memory, struct pp_regs *regs)
{
	uint64_t avma = regs->value[PP_REG_SP] + offsetof(ucontext_t, uc_mcontext.gregs);
	gregset_t saved;

	if (pp_memory_copy(memory, avma, saved, sizeof(saved)) != sizeof(saved))
		return false;
	pp_regs_from_gregs(regs, saved);
	return true;
}

PP_RARE bool pp_assembly_step(const struct pp_code_reader *code, struct pp_regs *regs,
			      bool *is_signal_frame_ret)
{
	uint64_t pc = regs->value[PP_REG_PC];

	*is_signal_frame_ret = is_in_signal_return(code, pc);
	if (*is_signal_frame_ret)
		return leave_signal_frame(code->memory, regs);
	return pp_assembly_needs_step(code, pc) &&
	       pp_regs_get(regs, RDX, &regs->value[PP_REG_RETURN]);
}
