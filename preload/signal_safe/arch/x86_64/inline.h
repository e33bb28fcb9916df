/* The part of arch.h that is constants and inline functions, for x86-64. Include arch.h. */
#ifndef PP_PRELOAD_SIGNAL_SAFE_ARCH_X86_64_INLINE_H
#define PP_PRELOAD_SIGNAL_SAFE_ARCH_X86_64_INLINE_H

#include <elf.h>
#include <linux/audit.h>
#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

#define PP_AUDIT_ARCH AUDIT_ARCH_X86_64

#define PP_VDSO_CLOCK "__vdso_clock_gettime"
/* Linux 5.9, from which this CPU has CONFIG_POSIX_CPU_TIMERS_TASK_WORK. */
#define PP_KERNEL_THAT_DEFERS_TIMERS (5 << 16 | 9)
#define PP_FIRST_LIBC_VERSION "GLIBC_2.2.5"
/* The version in libc of a function whose version on x86-64 is older than GLIBC_2.17. */
#define PP_EARLY_LIBC_VERSION(version) version

enum {
	PP_MOST_PAGE_BYTES = 4096, /* the page size of any kernel divides it */
	PP_RED_ZONE_SIZE = 128,	   /* what a leaf function may use below sp */
	PP_SA_RESTORER = 0x04000000,
	PP_FLAGS_ADDED_BY_LIBC = PP_SA_RESTORER, /* to those of an action */
	PP_LEAST_ALTSTACK_SIZE = 2048,		 /* MINSIGSTKSZ, as the kernel has it */
	PP_ALTSTACK_SIZE = 64 << 10, /* ours: two signal frames with AMX state, and a walk */
	PP_SIGNAL_ENTRY_SIZE = 16,
	PP_FRAME_BELOW_CONTEXT = 8, /* in a signal frame: the return address */
	PP_SYSCALL_INSTRUCTION_SIZE = 2,
	/* Whether a call that is to be restarted can be told from one that has yet to be made. */
	PP_RESTART_IS_CERTAIN = true,
	PP_LANDING_WORDS = 5,
};

/* Whether a relocation of this type fills a slot with the address of an imported function. */
static inline bool pp_arch_is_import_slot(uint32_t type)
{
	return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT;
}

/* Whether it puts a symbol's address, plus its addend, into data. */
static inline bool pp_arch_is_pointer(uint32_t type)
{
	return type == R_X86_64_64;
}

/* The sp that the caller of the running function has once that returns. */
#define PP_CALLER_SP __builtin_dwarf_cfa()

/*
 * Defines the function `name`, which jumps to the address in the variable `slot`. It is like an
 * entry of a PLT, so the unwinder can tell from the code where a call of it has led.
 */
#define PP_DEFINE_JUMP(name, slot)                                                                 \
	__asm__(".pushsection .text\n.globl " #name "\n.hidden " #name "\n.type " #name            \
		", @function\n" #name ":\n"                                                        \
		".cfi_startproc\njmp *" #slot "(%rip)\n"                                           \
		".cfi_endproc\n.size " #name ", . - " #name "\n.popsection")

/*
 * Defines the exported function `name`, of up to two arguments, which asks `choose` for a function
 * and jumps to that. So the function sees the return address of name's caller, at any -O level.
 */
#define PP_DEFINE_FORWARDER(name, choose)                                                          \
	__asm__(".text\n.globl " #name "\n.type " #name ", @function\n" #name ":\n"                \
		".cfi_startproc\nendbr64\n"                                                        \
		"push %rdi\npush %rsi\npush %rax\n.cfi_adjust_cfa_offset 24\n"                     \
		"call " #choose "\n"                                                               \
		"pop %rsi\npop %rsi\npop %rdi\n.cfi_adjust_cfa_offset -24\n"                       \
		"jmp *%rax\n"                                                                      \
		".cfi_endproc\n.size " #name ", . - " #name)

/*
 * Defines the signal handler `name`, which calls a pp_dispatcher and then does as that has decided.
 */
#define PP_DEFINE_SIGNAL_ENTRY(name, dispatcher)                                                   \
	__asm__(".pushsection pp_hot, \"ax\"\n.globl " #name "\n.hidden " #name "\n"               \
		".type " #name ", @function\n" #name ":\n"                                         \
		".cfi_startproc\nendbr64\n"                                                        \
		"lea " #dispatcher "(%rip), %rax\n"                                                \
		"jmp pp_arch_signal_entry\n"                                                       \
		".cfi_endproc\n.size " #name ", . - " #name "\n.popsection")

/* The same for an array of `count` handlers, each of PP_SIGNAL_ENTRY_SIZE bytes. */
#define PP_DEFINE_SIGNAL_ENTRIES(name, count, dispatcher)                                          \
	PP_DEFINE_SIGNAL_ENTRIES_(name, count, dispatcher)
#define PP_DEFINE_SIGNAL_ENTRIES_(name, count, dispatcher)                                         \
	PP_DEFINE_SIGNAL_ENTRY(name##_common, dispatcher);                                         \
	__asm__(".text\n.balign 16\n.globl " #name "\n.hidden " #name "\n"                         \
		".type " #name ", @function\n" #name ":\n.cfi_startproc\n"                         \
		".set .Lentry, 0\n.rept " #count "\n"                                              \
		"endbr64\nmov $.Lentry, %r9d\njmp " #name "_common\n.balign 16\n"                  \
		".set .Lentry, .Lentry + 1\n.endr\n"                                               \
		".cfi_endproc\n.size " #name ", . - " #name)

/* setjmp and longjmp, with a buffer of PP_LANDING_WORDS. */
#define pp_arch_set_landing(landing) __builtin_setjmp(landing)
#define pp_arch_land(landing) __builtin_longjmp(landing, 1)

/* For base/sys.c alone: all other code goes through pp_sys. */
static inline long pp_arch_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
}

/*
 * Whether the CPU has protection keys. The kernel lists the parts of the saved state in the last 48
 * bytes of the FXSAVE area, as a struct _fpx_sw_bytes.
 */
static inline bool pp_context_has_keys(const ucontext_t *context)
{
	enum { PKRU_BIT = 9 };
	const struct _libc_fpstate *state = context->uc_mcontext.fpregs;
	const struct _fpx_sw_bytes *parts =
		state ? (const struct _fpx_sw_bytes *)(state + 1) - 1 : NULL;

	return parts && parts->magic1 == FP_XSTATE_MAGIC1 && (parts->xstate_bv >> PKRU_BIT & 1);
}

enum { PP_ALL_KEYS_OPEN = 0 };

/* Set this thread's rights under the protection keys, if the CPU has them. Returns the old ones. */
static inline uint32_t pp_arch_swap_keys(bool has_keys, uint32_t rights)
{
	uint32_t old = 0;

	if (has_keys) {
		__asm__ volatile("rdpkru" : "=a"(old) : "c"(0) : "rdx");
		__asm__ volatile("wrpkru" : : "a"(rights), "c"(0), "d"(0) : "memory");
	}
	return old;
}

static inline uint64_t pp_context_pc(const ucontext_t *context)
{
	return context->uc_mcontext.gregs[REG_RIP];
}

static inline uint64_t pp_context_sp(const ucontext_t *context)
{
	return context->uc_mcontext.gregs[REG_RSP];
}

/*
 * Whether the signal came just as a system call returned `result`. The syscall instruction leaves
 * the address after itself in rcx, so rcx equals rip at that moment and hardly at any other.
 */
static inline bool pp_context_has_returned(const ucontext_t *context, long result,
					   pp_address_test *is_readable __attribute__((unused)))
{
	const greg_t *regs = context->uc_mcontext.gregs;

	return regs[REG_RAX] == result && regs[REG_RCX] == regs[REG_RIP];
}

/* The same for any result. */
static inline bool pp_context_ends_call(const ucontext_t *context, pp_address_test *is_readable)
{
	return pp_context_has_returned(context, context->uc_mcontext.gregs[REG_RAX], is_readable);
}

/*
 * Whether the signal may have come as the kernel finished with a page fault. The CPU sets the
 * resume flag for a fault, but also when it interrupts a string instruction.
 */
static inline bool pp_context_may_end_fault(const ucontext_t *context)
{
	enum { RESUME_FLAG = 1 << 16 };

	return context->uc_mcontext.gregs[REG_EFL] & RESUME_FLAG;
}

/*
 * The number of the system call that the kernel is about to restart, or -1. To restart one, the
 * kernel puts the number back in rax and moves rip back onto the instruction.
 */
static inline long pp_context_restarted_call(const ucontext_t *context)
{
	const greg_t *regs = context->uc_mcontext.gregs;

	return regs[REG_RCX] == regs[REG_RIP] + PP_SYSCALL_INSTRUCTION_SIZE ? regs[REG_RAX] : -1;
}

/* Whether the code bears that out. Here the registers have told enough. */
static inline bool pp_context_is_at_call(const ucontext_t *context __attribute__((unused)),
					 pp_address_test *is_readable __attribute__((unused)))
{
	return true;
}

#endif
