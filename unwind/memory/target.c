#include "unwind/memory/target.h"

/* Read the word at `avma`. Returns the view that has it, or NULL. */
static inline const struct pp_view *read_word(struct pp_memory *memory, uint64_t avma,
					      uint64_t *word_ret)
{
	const struct pp_target *target = memory->target;

	if (pp_view_word(&target->stack, avma, word_ret))
		return &target->stack;
	if (pp_view_word(&memory->view, avma, word_ret))
		return &memory->view;
	if (target->view && target->view(target->context, avma, &memory->view))
		return pp_view_word(&memory->view, avma, word_ret) ? &memory->view : NULL;
	memory->view.size = 0;
	return NULL;
}

bool pp_memory_word(struct pp_memory *memory, uint64_t avma, uint64_t *word_ret)
{
	return read_word(memory, avma, word_ret) != NULL;
}

size_t pp_memory_copy(struct pp_memory *memory, uint64_t avma, void *bytes_ret, size_t size)
{
	size_t done = 0;

	while (done < size) {
		/* An aligned word never straddles two pages, of which one could be unreadable. */
		uint64_t word;
		const struct pp_view *view = read_word(memory, (avma + done) & ~UINT64_C(7), &word);

		if (!view)
			break;
		uint64_t offset = avma + done - view->base_avma;
		size_t part = view->size - offset < size - done ? view->size - offset : size - done;

		__builtin_memcpy((uint8_t *)bytes_ret + done, view->bytes + offset, part);
		done += part;
	}
	return done;
}

bool pp_memory_has_text(struct pp_memory *memory, uint64_t avma, const char *text)
{
	for (char found; pp_memory_copy(memory, avma, &found, 1) && found == *text;
	     avma++, text++) {
		if (found == 0)
			return true;
	}
	return false;
}
