freestanding_sources += \
	unwind/arch.h \
	unwind/dwarf/cfi.c \
	unwind/dwarf/cfi.h \
	unwind/dwarf/eh_frame.c \
	unwind/dwarf/eh_frame.h \
	unwind/dwarf/eh_index.c \
	unwind/dwarf/eh_index.h \
	unwind/dwarf/expression.c \
	unwind/dwarf/expression.h \
	unwind/dwarf/quick_rule.c \
	unwind/dwarf/quick_rule.h \
	unwind/elf/file_tables.h \
	unwind/elf/loaded_elf.c \
	unwind/elf/loaded_elf.h \
	unwind/elf/object_image.c \
	unwind/elf/object_image.h \
	unwind/file/object_file.c \
	unwind/file/object_file.h \
	unwind/file/table_loader.c \
	unwind/file/table_loader.h \
	unwind/hot.h \
	unwind/lookup/address_space.c \
	unwind/lookup/address_space.h \
	unwind/lookup/go_modules.c \
	unwind/lookup/go_modules.h \
	unwind/lookup/object_cache.c \
	unwind/lookup/object_cache.h \
	unwind/lookup/rule_cache.c \
	unwind/lookup/rule_cache.h \
	unwind/memory/code_reader.h \
	unwind/memory/jit_ranges.c \
	unwind/memory/jit_ranges.h \
	unwind/memory/range_map.c \
	unwind/memory/range_map.h \
	unwind/memory/target.c \
	unwind/memory/target.h \
	unwind/memory/view.h \
	unwind/model/cfi_opcodes.h \
	unwind/model/dry_state.h \
	unwind/model/frame_state.h \
	unwind/model/instruction.h \
	unwind/model/path_search.c \
	unwind/model/path_search.h \
	unwind/model/rule_kind.h \
	unwind/model/traced_return.h \
	unwind/step/call_graph.c \
	unwind/step/call_graph.h \
	unwind/step/code_rule.c \
	unwind/step/code_rule.h \
	unwind/step/code_step.c \
	unwind/step/code_step.h \
	unwind/step/fp_search.c \
	unwind/step/fp_search.h \
	unwind/step/go_step.c \
	unwind/step/go_step.h \
	unwind/step/link_search.c \
	unwind/step/link_search.h \
	unwind/step/return_address.c \
	unwind/step/return_address.h \
	unwind/step/sp_search.c \
	unwind/step/sp_search.h \
	unwind/step/step.c \
	unwind/step/step.h \
	unwind/step/table_step.c \
	unwind/step/table_step.h \
	unwind/step/trial_walk.c \
	unwind/step/trial_walk.h \
	unwind/step/walker.h \
	unwind/unwinder.c \
	unwind/unwinder.h

if X86_64
freestanding_sources += \
	unwind/x86_64/assembly.c \
	unwind/x86_64/assembly.h \
	unwind/x86_64/decode.c \
	unwind/x86_64/decode.h \
	unwind/x86_64/dry_run.c \
	unwind/x86_64/dry_run.h \
	unwind/x86_64/emulator.c \
	unwind/x86_64/emulator.h \
	unwind/x86_64/frame.h \
	unwind/x86_64/go_frame.c \
	unwind/x86_64/go_frame.h \
	unwind/x86_64/patterns.c \
	unwind/x86_64/patterns.h \
	unwind/x86_64/plain_cfi.h \
	unwind/x86_64/regs.c \
	unwind/x86_64/regs.h \
	unwind/x86_64/return_trace.c \
	unwind/x86_64/return_trace.h \
	unwind/x86_64/rule.h
endif

if AARCH64
freestanding_sources += \
	unwind/aarch64/assembly.c \
	unwind/aarch64/assembly.h \
	unwind/aarch64/decode.c \
	unwind/aarch64/decode.h \
	unwind/aarch64/dry_run.c \
	unwind/aarch64/dry_run.h \
	unwind/aarch64/emulated_frame.c \
	unwind/aarch64/emulated_frame.h \
	unwind/aarch64/emulator.c \
	unwind/aarch64/emulator.h \
	unwind/aarch64/frame.h \
	unwind/aarch64/go_frame.c \
	unwind/aarch64/go_frame.h \
	unwind/aarch64/lazy_binding.c \
	unwind/aarch64/lazy_binding.h \
	unwind/aarch64/patterns.c \
	unwind/aarch64/patterns.h \
	unwind/aarch64/plain_cfi.h \
	unwind/aarch64/regs.c \
	unwind/aarch64/regs.h \
	unwind/aarch64/return_trace.c \
	unwind/aarch64/return_trace.h \
	unwind/aarch64/rule.h
endif

check_PROGRAMS += \
	tests/unit/unwind/test_file_tables \
	tests/unit/unwind/test_jit_ranges \
	tests/unit/unwind/test_loaded_elf \
	tests/unit/unwind/test_range_map \
	tests/unit/unwind/test_unwind_decoders \
	tests/unit/unwind/test_unwind_live \
	tests/unit/unwind/test_unwind_remote \
	tests/unit/unwind/test_unwind_system

if X86_64
check_PROGRAMS += \
	tests/unit/unwind/x86_64/test_decode \
	tests/unit/unwind/x86_64/test_return_trace \
	tests/unit/unwind/x86_64/test_unwind_go \
	tests/unit/unwind/x86_64/test_unwind_made \
	tests/unit/unwind/x86_64/test_unwind_stepped
endif

if AARCH64
check_PROGRAMS += \
	tests/unit/unwind/aarch64/test_decode \
	tests/unit/unwind/aarch64/test_emulator \
	tests/unit/unwind/aarch64/test_return_trace \
	tests/unit/unwind/aarch64/test_unwind_go \
	tests/unit/unwind/aarch64/test_unwind_made
endif
