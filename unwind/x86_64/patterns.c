#include "unwind/x86_64/patterns.h"

/* The longest pattern, with an endbr64 before it, fits. */
enum { MAX_PATTERN_BYTES = 16 };

static bool skip(struct pp_cursor *code, const char *text, size_t size)
{
	if (code->left < size || __builtin_memcmp(code->at, text, size) != 0)
		return false;
	pp_cursor_take(code, size);
	return true;
}

#define SKIP(code, text) skip(code, text, sizeof(text) - 1)

/* What Boost.Context's make_fcontext, and the copies of it, let a fiber's function return to. */
static bool is_fcontext_finish(struct pp_cursor code)
{
	if (SKIP(&code, "\xff\xe5\xff\xe3")) /* with shadow stacks: jmp *%rbp; jmp *%rbx */
		return true;
	/* xor %rdi,%rdi; call _exit; hlt */
	return SKIP(&code, "\x48\x31\xff\xe8") && pp_cursor_take(&code, 4).size > 0 &&
	       SKIP(&code, "\xf4");
}

PP_RARE bool pp_code_matches(const struct pp_code_reader *code, uint64_t avma,
			     enum pp_code_pattern pattern)
{
	uint8_t buffer[MAX_PATTERN_BYTES];
	struct pp_cursor bytes = pp_code_fetch(code, avma, buffer, sizeof(buffer));

	SKIP(&bytes, "\xf3\x0f\x1e\xfa"); /* endbr64 */
	switch (pattern) {
	case PP_PATTERN_PROCESS_ENTRY: /* ld.so: mov %rsp,%rdi; call. crt1.o: xor %ebp,%ebp */
		return SKIP(&bytes, "\x48\x89\xe7\xe8") || SKIP(&bytes, "\x31\xed");
	case PP_PATTERN_CONTEXT_START: /* glibc: mov %rbx,%rsp; mov (%rsp),%rdi; test %rdi,%rdi */
		return SKIP(&bytes, "\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff") ||
		       is_fcontext_finish(bytes);
	case PP_PATTERN_SIGNAL_RETURN: /* mov $SYS_rt_sigreturn,%rax; syscall */
		return SKIP(&bytes, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05");
	case PP_PATTERN_OSR_ENTRY: /* mov (%rbp),%rax; push %rax */
		return SKIP(&bytes, "\x48\x8b\x45\0\x50");
	case PP_PATTERN_CLONE: /* mov $SYS_clone,%eax or $SYS_clone3; syscall */
		return SKIP(&bytes, "\xb8\x38\0\0\0\x0f\x05") ||
		       SKIP(&bytes, "\xb8\xb3\x01\0\0\x0f\x05") ||
		       /* musl: sub $8,%rsi; mov %rcx,(%rsi); syscall */
		       SKIP(&bytes, "\x48\x83\xee\x08\x48\x89\x0e\x0f\x05");
	}
	return false;
}
