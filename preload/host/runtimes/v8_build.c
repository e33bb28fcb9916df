#include "preload/host/runtimes/v8_build.h"

#include <elf.h>

#include "format/text.h"
#include "preload/signal_safe/base/loader.h"
#include "preload/signal_safe/base/memory.h"
#include "unwind/elf/loaded_elf.h"

/* The value of v8dbg_NAME, if there is one. */
#define CONSTANT(name, otherwise)                                                                  \
	({                                                                                         \
		extern const int v8dbg_##name __attribute__((weak));                               \
		&v8dbg_##name ? v8dbg_##name : (otherwise);                                        \
	})

struct pp_v8_heap_layout pp_v8_heap_layout(void)
{
	const char *version = v8_version();
	// V8 12 moved code and bytecode to a trusted space, and rearranged both.
	int trusted_byte_array_type = CONSTANT(type_TrustedByteArray__TRUSTED_BYTE_ARRAY_TYPE, -1);
	bool is_trusted = trusted_byte_array_type >= 0;

	return (struct pp_v8_heap_layout){
		.script_type = CONSTANT(type_Script__SCRIPT_TYPE, -1),
		.scope_info_type = CONSTANT(type_ScopeInfo__SCOPE_INFO_TYPE, -1),
		.bytecode_type = CONSTANT(type_BytecodeArray__BYTECODE_ARRAY_TYPE, -1),
		.code_type = CONSTANT(type_Code__CODE_TYPE, -1),
		.instruction_stream_type =
			CONSTANT(type_InstructionStream__INSTRUCTION_STREAM_TYPE, -1),
		.byte_array_type = CONSTANT(type_ByteArray__BYTE_ARRAY_TYPE, -1),
		.trusted_byte_array_type = trusted_byte_array_type,
		.bytecode_data = CONSTANT(class_BytecodeArray__data__uintptr_t, 0),
		.bytecode_positions = is_trusted ? 24 : 32,
		.instructions = CONSTANT(class_InstructionStream__instruction_start__uintptr_t,
					 CONSTANT(class_Code__instruction_start__uintptr_t, 0)),
		.code_data =
			CONSTANT(class_Code__deoptimization_data__FixedArray, is_trusted ? 8 : 16),
		.literals_index = CONSTANT(DeoptimizationDataLiteralArrayIndex, 2),
		.inlinings_index = CONSTANT(DeoptimizationDataInliningPositionsIndex, 7),
		.local_count_index = CONSTANT(scopeinfo_idx_ncontextlocals, 2),
		.locals_index = CONSTANT(scopeinfo_idx_first_vars, 3),
		// To the flag for a statement, V8 14 adds one for where a breakpoint may be.
		.position_flag_bits = pp_take_number(&version, 10) >= 14 ? 2 : 1,
	};
}

/*
 * An isolate begins with the addresses of all that built-in functions use, and the table is among
 * them. It is a constant, and so lies in the same segment as the text of the version.
 */
struct pp_v8_bytecode_sizes pp_v8_find_bytecode_sizes(const void *isolate)
{
	enum { SEARCHED_SIZE = 64 << 10 };
	struct pp_memory memory = { .target = &pp_own_memory };
	struct pp_v8_bytecode_sizes sizes = { 0 };
	struct pp_loaded_object object;
	struct pp_elf elf;
	uint64_t word;

	if (!pp_loader_find((uintptr_t)v8_version(), &object) ||
	    !pp_elf_open(&memory, object.start_avma, &elf))
		return sizes;
	struct pp_extent constants = pp_elf_segment(&elf, (uintptr_t)v8_version(), PF_R);

	for (uint64_t at = 0;
	     at < SEARCHED_SIZE && pp_memory_word(&memory, (uintptr_t)isolate + at, &word);
	     at += sizeof(word)) {
		uint64_t offset = word - constants.avma;

		if (offset < constants.size &&
		    pp_v8_bytecode_sizes_at(
			    (struct pp_bytes){ (const void *)word, constants.size - offset },
			    &sizes))
			break;
	}
	return sizes;
}
