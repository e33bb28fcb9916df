#include "tests/unit/support/made_python.h"

#include <glib.h>

#include "interpreters/cpython/frames.h"
#include "interpreters/cpython/layout.h"
#include "tests/unit/support/woven_stack.h"

enum { BASE_AVMA = 0x10000, WORDS = 512, CODE_AVMA = 0x400000, DEPTH = 4 };

unsigned pp_read_made_python(struct pp_bytes input)
{
	static const uint64_t frames[DEPTH] = { 0x500000, CODE_AVMA, 0x500001, CODE_AVMA + 1 };
	static uint64_t words[WORDS], buffer[PP_STACK_MAX_FRAMES];
	struct pp_cursor cursor = pp_cursor_over(input.data, input.size);
	uint8_t choice = pp_cursor_u8(&cursor);
	const struct pp_target target = { .stack = { (void *)words, BASE_AVMA, sizeof(words) } };
	g_autofree struct pp_walk *walk = g_malloc0(pp_walk_size());
	struct pp_reader_thread thread = { .pthread = BASE_AVMA, .hint = BASE_AVMA };
	struct pp_annotation annotation = { .thread = &thread,
					    .walk = walk,
					    .memory.target = &target,
					    .buffer = buffer,
					    .input = frames,
					    .input_end = frames + DEPTH };
	struct pp_interpreter interpreter = { .process = pp_made_interpreted_process(),
					      .object = { CODE_AVMA, 0x1000 } };
	struct pp_cpython *python = pp_cpython_of(&interpreter);

	*walk = (struct pp_walk){ frames, DEPTH,
				  .stop = choice & 8 ? PP_STOP_ROOT : PP_STOP_NO_RULE };
	*python = (struct pp_cpython){ .runtime_avma = BASE_AVMA,
				       .evaluator = { CODE_AVMA, 0x100 },
				       .code_type_avma = BASE_AVMA };
	for (size_t i = 0; i < WORDS; i++) {
		uint64_t byte = pp_cursor_u8(&cursor);

		words[i] = byte < 128 ? byte : BASE_AVMA + (byte - 128) * 3 * sizeof(*words);
	}
	// Debug offsets that make no sense are replaced, so that there is something to find.
	if (!pp_cpython_find_layout(&annotation.memory, 8 + choice % 8, python))
		python->layout.thread = (typeof(python->layout.thread)){ 8, 16, 24, 32, 40 };
	pp_cpython_read(&interpreter, &annotation);
	return pp_check_woven_stack(&annotation, PP_RUNTIME_CPYTHON);
}
