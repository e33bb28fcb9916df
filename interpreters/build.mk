freestanding_sources += \
	interpreters/arch/aarch64/abi.h \
	interpreters/arch/arch.h \
	interpreters/arch/x86_64/abi.h \
	interpreters/base/annotation.c \
	interpreters/base/annotation.h \
	interpreters/base/chain.c \
	interpreters/base/chain.h \
	interpreters/base/description.c \
	interpreters/base/description.h \
	interpreters/base/function_table.c \
	interpreters/base/function_table.h \
	interpreters/base/own_state.c \
	interpreters/base/own_state.h \
	interpreters/base/owner.h \
	interpreters/base/process.h \
	interpreters/base/pthread.h \
	interpreters/base/reader.h \
	interpreters/base/weave.c \
	interpreters/base/weave.h \
	interpreters/cpython/code.c \
	interpreters/cpython/code.h \
	interpreters/cpython/collector.c \
	interpreters/cpython/collector.h \
	interpreters/cpython/frames.c \
	interpreters/cpython/frames.h \
	interpreters/cpython/jit.c \
	interpreters/cpython/jit.h \
	interpreters/cpython/layout.c \
	interpreters/cpython/layout.h \
	interpreters/cpython/objects.c \
	interpreters/cpython/objects.h \
	interpreters/cpython/tasks.c \
	interpreters/cpython/tasks.h \
	interpreters/hotspot/arch.h \
	interpreters/hotspot/code.c \
	interpreters/hotspot/code.h \
	interpreters/hotspot/frames.c \
	interpreters/hotspot/frames.h \
	interpreters/hotspot/frozen.c \
	interpreters/hotspot/frozen.h \
	interpreters/hotspot/layout.c \
	interpreters/hotspot/layout.h \
	interpreters/hotspot/methods.c \
	interpreters/hotspot/methods.h \
	interpreters/hotspot/step.c \
	interpreters/hotspot/step.h \
	interpreters/hotspot/stepping.c \
	interpreters/hotspot/stepping.h \
	interpreters/hotspot/tables.c \
	interpreters/hotspot/tables.h \
	interpreters/hotspot/threads.c \
	interpreters/hotspot/threads.h \
	interpreters/interpreters.c \
	interpreters/interpreters.h \
	interpreters/perl.c \
	interpreters/perl.h \
	interpreters/php.c \
	interpreters/php.h \
	interpreters/ruby/frames.c \
	interpreters/ruby/frames.h \
	interpreters/ruby/iseq.c \
	interpreters/ruby/iseq.h \
	interpreters/ruby/layout.c \
	interpreters/ruby/layout.h \
	interpreters/ruby/objects.c \
	interpreters/ruby/objects.h

if X86_64
freestanding_sources += interpreters/hotspot/x86_64.c interpreters/hotspot/x86_64.h
check_PROGRAMS += tests/unit/interpreters/x86_64/test_hotspot
else
freestanding_sources += interpreters/hotspot/aarch64.c interpreters/hotspot/aarch64.h
check_PROGRAMS += tests/unit/interpreters/aarch64/test_hotspot
endif

check_PROGRAMS += \
	tests/unit/interpreters/test_interpreters \
	tests/unit/interpreters/test_script_readers
