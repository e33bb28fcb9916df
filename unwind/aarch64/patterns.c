#include "unwind/aarch64/patterns.h"

#include "unwind/aarch64/decode.h"

#define NOP 0xd503201f
#define BTI_C 0xd503245f
#define SVC 0xd4000001
#define MOV_X8(number) (0xd2800008 | (number) << 5)

enum { SYS_RT_SIGRETURN = 139, SYS_CLONE = 220, SYS_CLONE3 = 435 };

PP_RARE bool pp_code_has_words(const struct pp_code_reader *code, uint64_t avma,
			       const uint32_t *words, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (pp_code_word(code, avma + i * sizeof(*words)) != words[i])
			return false;
	}
	return true;
}

static bool has_effect(const struct pp_code_reader *code, uint64_t avma, enum pp_effect effect)
{
	struct pp_instruction at;

	return pp_code_decode(code, avma, &at) && at.effect == effect;
}

static bool is_context_start(const struct pp_code_reader *code, uint64_t avma)
{
	/* glibc: mov x0, x19; cbnz x0, setcontext, or cbz x0 and then b setcontext */
	if (PP_CODE_HAS(code, avma, 0xaa1303e0))
		return (pp_code_word(code, avma + 4) & 0xfe00001f) == 0xb4000000 &&
		       has_effect(code, avma + 8, PP_DOES_JUMP) &&
		       !has_effect(code, avma - 4, PP_DOES_CALL);
	/* Boost.Context's make_fcontext: ret x30; and then mov x0, #0; bl _exit */
	return PP_CODE_HAS(code, avma - 4, 0xd65f03c0, 0xd2800000) &&
	       has_effect(code, avma + 4, PP_DOES_CALL);
}

PP_RARE bool pp_code_matches(const struct pp_code_reader *code, uint64_t avma,
			     enum pp_code_pattern pattern)
{
	uint32_t first = pp_code_word(code, avma);
	uint64_t past_pad = avma + (first == BTI_C || first == NOP ? sizeof(first) : 0);

	switch (pattern) {
	case PP_PATTERN_PROCESS_ENTRY: /* crt1.o: mov x29, #0; mov x30, #0. ld.so: mov x0, sp; bl */
		return PP_CODE_HAS(code, past_pad, 0xd280001d, 0xd280001e) ||
		       (PP_CODE_HAS(code, past_pad, 0x910003e0) &&
			has_effect(code, past_pad + 4, PP_DOES_CALL));
	case PP_PATTERN_CONTEXT_START:
		return is_context_start(code, past_pad);
	case PP_PATTERN_SIGNAL_RETURN:
		return PP_CODE_HAS(code, avma, MOV_X8(SYS_RT_SIGRETURN), SVC);
	case PP_PATTERN_OSR_ENTRY: /* its frame record leads straight to the method's caller */
		return false;
	case PP_PATTERN_CLONE:
		return PP_CODE_HAS(code, avma, MOV_X8(SYS_CLONE), SVC) ||
		       PP_CODE_HAS(code, avma, MOV_X8(SYS_CLONE3), SVC);
	}
	return false;
}
