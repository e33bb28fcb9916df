/* The part of arch.h that is constants and inline functions, for arm64. Include arch.h. */
#ifndef PP_PRELOAD_SIGNAL_SAFE_ARCH_AARCH64_INLINE_H
#define PP_PRELOAD_SIGNAL_SAFE_ARCH_AARCH64_INLINE_H

#include <elf.h>
#include <linux/audit.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

#define PP_AUDIT_ARCH AUDIT_ARCH_AARCH64

#define PP_VDSO_CLOCK "__kernel_clock_gettime"
/* Linux 5.16, from which this CPU has CONFIG_POSIX_CPU_TIMERS_TASK_WORK. */
#define PP_KERNEL_THAT_DEFERS_TIMERS (5 << 16 | 16)
#define PP_FIRST_LIBC_VERSION "GLIBC_2.17"
#define PP_EARLY_LIBC_VERSION(version) PP_FIRST_LIBC_VERSION

enum {
	PP_MOST_PAGE_BYTES = 64 << 10,
	PP_RED_ZONE_SIZE = 0,
	PP_SA_RESTORER = 0x04000000,
	PP_FLAGS_ADDED_BY_LIBC = 0, /* its handlers return through the vDSO */
	PP_LEAST_ALTSTACK_SIZE = 5120,
	PP_ALTSTACK_SIZE = 192 << 10, /* two signal frames with the largest SME state, and a walk */
	PP_SIGNAL_ENTRY_SIZE = 16,
	PP_FRAME_BELOW_CONTEXT = sizeof(siginfo_t),
	PP_SYSCALL_INSTRUCTION_SIZE = 4,
	PP_RESTART_IS_CERTAIN = false,
	PP_LANDING_WORDS = 21, /* x19 to x30, d8 to d15, and sp */
};

static inline bool pp_arch_is_import_slot(uint32_t type)
{
	return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT;
}

static inline bool pp_arch_is_pointer(uint32_t type)
{
	return type == R_AARCH64_ABS64;
}

/*
 * Instructions of BTI and of pointer authentication, which an older CPU skips. A landing pad for
 * calls also takes a jump through x16 or x17. The CFI says whether lr is signed.
 */
#define PP_BTI_C "hint 34\n"
#define PP_PACIASP "hint 25\n.cfi_negate_ra_state\n"
#define PP_AUTIASP "hint 29\n.cfi_negate_ra_state\n"

/* clang's __builtin_dwarf_cfa gives the frame record, which need not end the frame. */
#ifdef __clang__
#define PP_CALLER_SP __builtin_sponentry()
#else
#define PP_CALLER_SP __builtin_dwarf_cfa()
#endif

#define PP_DEFINE_JUMP(name, slot)                                                                 \
	__asm__(".pushsection .text\n.balign 4\n.globl " #name "\n.hidden " #name "\n.type " #name \
		", @function\n" #name ":\n"                                                        \
		".cfi_startproc\nadrp x16, " #slot "\nldr x17, [x16, :lo12:" #slot "]\nbr x17\n"   \
		".cfi_endproc\n.size " #name ", . - " #name "\n.popsection")

#define PP_DEFINE_FORWARDER(name, choose)                                                          \
	__asm__(".text\n.balign 4\n.globl " #name "\n.type " #name ", @function\n" #name ":\n"     \
		".cfi_startproc\n" PP_BTI_C PP_PACIASP "stp x29, x30, [sp, -32]!\n"                \
		".cfi_def_cfa_offset 32\n.cfi_offset x29, -32\n.cfi_offset x30, -24\n"             \
		"mov x29, sp\nstp x0, x1, [sp, 16]\n"                                              \
		"bl " #choose "\n"                                                                 \
		"mov x16, x0\nldp x0, x1, [sp, 16]\nldp x29, x30, [sp], 32\n"                      \
		".cfi_def_cfa_offset 0\n.cfi_restore x29\n.cfi_restore x30\n" PP_AUTIASP           \
		"br x16\n"                                                                         \
		".cfi_endproc\n.size " #name ", . - " #name)

#define PP_DEFINE_SIGNAL_ENTRY(name, dispatcher)                                                   \
	__asm__(".pushsection pp_hot, \"ax\"\n.balign 4\n.globl " #name "\n.hidden " #name "\n"    \
		".type " #name ", @function\n" #name ":\n"                                         \
		".cfi_startproc\n" PP_BTI_C "adrp x9, " #dispatcher "\n"                           \
		"add x9, x9, :lo12:" #dispatcher "\n"                                              \
		"b pp_arch_signal_entry\n"                                                         \
		".cfi_endproc\n.size " #name ", . - " #name "\n.popsection")

#define PP_DEFINE_SIGNAL_ENTRIES(name, count, dispatcher)                                          \
	PP_DEFINE_SIGNAL_ENTRIES_(name, count, dispatcher)
#define PP_DEFINE_SIGNAL_ENTRIES_(name, count, dispatcher)                                         \
	PP_DEFINE_SIGNAL_ENTRY(name##_common, dispatcher);                                         \
	__asm__(".text\n.balign 16\n.globl " #name "\n.hidden " #name "\n"                         \
		".type " #name ", @function\n" #name ":\n.cfi_startproc\n"                         \
		".set .Lentry, 0\n.rept " #count "\n" PP_BTI_C "mov w10, .Lentry\n"                \
		"b " #name "_common\n.balign 16\n"                                                 \
		".set .Lentry, .Lentry + 1\n.endr\n"                                               \
		".cfi_endproc\n.size " #name ", . - " #name)

static inline long pp_arch_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	register long x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
	register long x3 __asm__("x3") = d, x4 __asm__("x4") = e, x5 __asm__("x5") = f;
	register long x8 __asm__("x8") = number;

	__asm__ volatile("svc 0"
			 : "+r"(x0)
			 : "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5), "r"(x8)
			 : "memory");
	return x0;
}

/* POR_EL0, of the permission overlay extension, has four bits for each of Linux's eight keys. */
enum { PP_ALL_KEYS_OPEN = 0x77777777 };

static inline uint32_t pp_arch_swap_keys(bool has_keys, uint32_t rights)
{
	uint64_t old = 0;

	if (has_keys) {
		__asm__ volatile("mrs %0, S3_3_C10_C2_4" : "=r"(old));
		__asm__ volatile("msr S3_3_C10_C2_4, %0\nisb"
				 :
				 : "r"(old >> 32 << 32 | rights)
				 : "memory");
	}
	return (uint32_t)old;
}

static inline uint64_t pp_context_pc(const ucontext_t *context)
{
	return context->uc_mcontext.pc;
}

static inline uint64_t pp_context_sp(const ucontext_t *context)
{
	return context->uc_mcontext.sp;
}

/* svc leaves no trace in the registers, so the code has to tell. It may be execute-only. */
static inline bool pp_arch_is_svc(uint64_t avma, pp_address_test *is_readable)
{
	return avma % 4 == 0 && is_readable(avma) && *(const uint32_t *)avma == 0xd4000001;
}

static inline bool pp_context_has_returned(const ucontext_t *context, long result,
					   pp_address_test *is_readable)
{
	return (long)context->uc_mcontext.regs[0] == result &&
	       pp_arch_is_svc(pp_context_pc(context) - PP_SYSCALL_INSTRUCTION_SIZE, is_readable);
}

static inline bool pp_context_ends_call(const ucontext_t *context, pp_address_test *is_readable)
{
	return pp_arch_is_svc(pp_context_pc(context) - PP_SYSCALL_INSTRUCTION_SIZE, is_readable);
}

/* A fault that the kernel has dealt with leaves no trace in the context. */
static inline bool pp_context_may_end_fault(const ucontext_t *context __attribute__((unused)))
{
	return true;
}

/*
 * To restart a call, the kernel puts the first argument back in x0 and moves pc back onto svc. That
 * is just how a thread looks that has yet to make the call. Few other values of x8 are this low.
 */
static inline long pp_context_restarted_call(const ucontext_t *context)
{
	enum { CALL_LIMIT = 512 };
	uint32_t number = context->uc_mcontext.regs[8];

	return number < CALL_LIMIT ? (long)number : -1;
}

static inline bool pp_context_is_at_call(const ucontext_t *context, pp_address_test *is_readable)
{
	return pp_arch_is_svc(pp_context_pc(context), is_readable);
}

#endif
