freestanding_sources += \
	unwind/cfi.c \
	unwind/cfi.h \
	unwind/cfi_opcodes.h \
	unwind/code.c \
	unwind/code.h \
	unwind/code_step.c \
	unwind/code_step.h \
	unwind/eh_frame.c \
	unwind/eh_frame.h \
	unwind/expression.c \
	unwind/expression.h \
	unwind/fp_search.c \
	unwind/fp_search.h \
	unwind/hot.h \
	unwind/instruction.h \
	unwind/jit_code.c \
	unwind/jit_code.h \
	unwind/memory.c \
	unwind/memory.h \
	unwind/object.c \
	unwind/object.h \
	unwind/quick_rule.c \
	unwind/quick_rule.h \
	unwind/rule.c \
	unwind/rule.h \
	unwind/step.c \
	unwind/step.h \
	unwind/table_step.c \
	unwind/table_step.h \
	unwind/trace.c \
	unwind/trace.h \
	unwind/unwind.c \
	unwind/unwind.h \
	unwind/x86_64.c \
	unwind/x86_64.h \
	unwind/x86_64_instruction.c

check_PROGRAMS += \
	tests/unit/unwind/test_jit_code \
	tests/unit/unwind/test_spans \
	tests/unit/unwind/test_unwind_decoders \
	tests/unit/unwind/test_unwind_live \
	tests/unit/unwind/test_unwind_made \
	tests/unit/unwind/test_unwind_system
