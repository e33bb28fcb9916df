#include "unwind/memory/target.h"

bool pp_memory_word(struct pp_memory *memory, uint64_t avma, uint64_t *word_ret)
{
	const struct pp_target *target = memory->target;

	if (pp_view_word(&target->stack, avma, word_ret) ||
	    pp_view_word(&memory->view, avma, word_ret))
		return true;
	if (target->view && target->view(target->context, avma, &memory->view))
		return pp_view_word(&memory->view, avma, word_ret);
	memory->view.size = 0;
	return false;
}

size_t pp_memory_copy(struct pp_memory *memory, uint64_t avma, void *bytes_ret, size_t size)
{
	uint8_t *bytes = bytes_ret;
	size_t done = 0;
	uint64_t word;

	/* An aligned word never straddles the end of what is readable. */
	while (done < size && pp_memory_word(memory, (avma + done) & ~UINT64_C(7), &word)) {
		for (unsigned i = (avma + done) & 7; i < sizeof(word) && done < size; i++)
			bytes[done++] = (uint8_t)(word >> (8 * i));
	}
	return done;
}
