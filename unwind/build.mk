freestanding_sources += \
	unwind/dwarf/cfi.c \
	unwind/dwarf/cfi.h \
	unwind/dwarf/cfi_opcodes.h \
	unwind/dwarf/eh_frame.c \
	unwind/dwarf/eh_frame.h \
	unwind/dwarf/expression.c \
	unwind/dwarf/expression.h \
	unwind/dwarf/quick_rule.c \
	unwind/dwarf/quick_rule.h \
	unwind/hot.h \
	unwind/lookup/address_space.c \
	unwind/lookup/address_space.h \
	unwind/lookup/object_cache.c \
	unwind/lookup/object_cache.h \
	unwind/lookup/rule_cache.c \
	unwind/lookup/rule_cache.h \
	unwind/memory/range_map.c \
	unwind/memory/range_map.h \
	unwind/memory/target.c \
	unwind/memory/target.h \
	unwind/model/instruction.h \
	unwind/step/code_step.c \
	unwind/step/code_step.h \
	unwind/step/fp_search.c \
	unwind/step/fp_search.h \
	unwind/step/step.c \
	unwind/step/step.h \
	unwind/step/table_step.c \
	unwind/step/table_step.h \
	unwind/unwinder.c \
	unwind/unwinder.h \
	unwind/x86_64/decode.c \
	unwind/x86_64/emulator.c \
	unwind/x86_64/emulator.h \
	unwind/x86_64/regs.c \
	unwind/x86_64/regs.h

check_PROGRAMS += \
	tests/unit/unwind/test_jit_ranges \
	tests/unit/unwind/test_range_map \
	tests/unit/unwind/test_unwind_decoders \
	tests/unit/unwind/test_unwind_live \
	tests/unit/unwind/test_unwind_made \
	tests/unit/unwind/test_unwind_system
