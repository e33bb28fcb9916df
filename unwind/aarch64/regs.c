#include "unwind/aarch64/regs.h"

#include "unwind/hot.h"

/* The kernel's struct _aarch64_ctx, with the field that follows it in a struct sve_context. */
struct context_record {
	uint32_t magic, size;
	uint16_t vector_bytes;
};

enum { SVE_RECORD_MAGIC = 0x53564501, MAX_RECORDS = 4 };

/* Records follow the registers. That of SVE is among the first, unless its vectors are huge. */
static inline uint16_t vector_words(const mcontext_t *context)
{
	struct context_record record;

	for (size_t i = 0, offset = 0;
	     i < MAX_RECORDS && offset <= sizeof(context->__reserved) - sizeof(record);
	     i++, offset += record.size) {
		__builtin_memcpy(&record, context->__reserved + offset, sizeof(record));
		if (record.magic == SVE_RECORD_MAGIC)
			return record.vector_bytes / sizeof(uint64_t);
		if (record.magic == 0)
			break;
	}
	return 0;
}

PP_HOT void pp_regs_from_context(struct pp_regs *regs, const ucontext_t *context)
{
	const mcontext_t *saved = &context->uc_mcontext;

	__builtin_memcpy(regs->value, saved->regs, sizeof(saved->regs));
	regs->value[PP_REG_SP] = saved->sp;
	regs->value[PP_REG_PC] = saved->pc;
	regs->known = PP_REGS_ALL;
	regs->vector_words = vector_words(saved);
	regs->bytes_to_caller = 0;
}

void pp_regs_from_wait(struct pp_regs *regs, uint64_t sp, uint64_t pc)
{
	*regs = (struct pp_regs){ 0 };
	pp_regs_set(regs, PP_REG_SP, sp);
	pp_regs_set(regs, PP_REG_PC, pc);
}

void pp_regs_from_frame(struct pp_regs *regs, uint64_t frame_avma, uint64_t end_avma,
			uint64_t caller_fp, uint64_t pc)
{
	pp_regs_from_wait(regs, frame_avma + sizeof(caller_fp), pc);
	pp_regs_set(regs, PP_REG_FP, caller_fp);
	regs->bytes_to_caller = end_avma - regs->value[PP_REG_SP];
}

void pp_regs_add_arguments(struct pp_regs *regs, const uint64_t *arguments)
{
	enum { ARGUMENTS = 6 };

	for (unsigned reg = 1; reg < ARGUMENTS; reg++)
		pp_regs_set(regs, reg, arguments[reg]);
}
