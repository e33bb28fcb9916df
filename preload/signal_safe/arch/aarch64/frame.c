/*
 * The frame of a signal on arm64. From low addresses to high:
 *
 *	siginfo | ucontext, which ends in 4 KB of records | more records | frame record
 *
 * A record is a part of the CPU's state. Those that do not fit in the 4 KB, such as long
 * SVE vectors and SME's matrix, are found through the pointer in a struct extra_context.
 */
#include <string.h>

#include "preload/signal_safe/arch/arch.h"

/* NULL if there is none. */
static struct _aarch64_ctx *find_record(const ucontext_t *context, uint32_t magic)
{
	struct _aarch64_ctx *record = (void *)context->uc_mcontext.__reserved;

	while (record->magic != magic) {
		if (record->size == 0)
			return NULL;
		record = record->magic == EXTRA_MAGIC
				 ? (void *)((struct extra_context *)record)->datap
				 : (void *)((char *)record + record->size);
	}
	return record;
}

ucontext_t *pp_context_move(ucontext_t *context, uintptr_t top, long distance)
{
	uintptr_t frame = pp_context_frame(context);
	struct extra_context *extra = (void *)find_record(context, EXTRA_MAGIC);

	memcpy((void *)(frame + distance), (void *)frame, top - frame);
	if (extra)
		((struct extra_context *)((uintptr_t)extra + distance))->datap += distance;
	return (void *)((uintptr_t)context + distance);
}

bool pp_context_has_keys(const ucontext_t *context)
{
	enum { PERMISSION_OVERLAY_MAGIC = 0x504f4530 };

	return find_record(context, PERMISSION_OVERLAY_MAGIC);
}

/* The exception's class is in bits 26 to 31 of the syndrome register. */
bool pp_context_is_page_fault(const ucontext_t *context, const void *address)
{
	enum { INSTRUCTION_ABORT = 0x20, DATA_ABORT = 0x24 };
	const struct esr_context *syndrome = (void *)find_record(context, ESR_MAGIC);
	unsigned class = syndrome ? syndrome->esr >> 26 & 0x3f : 0;

	return (class == INSTRUCTION_ABORT || class == DATA_ABORT) &&
	       context->uc_mcontext.fault_address == (uintptr_t)address;
}
