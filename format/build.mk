freestanding_sources += \
	format/common.h \
	format/control/broker.h \
	format/control/control.h \
	format/control/ipc.c \
	format/control/ipc.h \
	format/cursor.h \
	format/dotnet/clr_contract.c \
	format/dotnet/clr_contract.h \
	format/dotnet/clr_events.c \
	format/dotnet/clr_events.h \
	format/dotnet/nettrace_events.c \
	format/dotnet/nettrace_events.h \
	format/dotnet/nettrace_frame.c \
	format/dotnet/nettrace_frame.h \
	format/dotnet/nettrace_secrets.c \
	format/dotnet/nettrace_secrets.h \
	format/files/binary_keys.c \
	format/files/binary_keys.h \
	format/files/maps.c \
	format/files/maps.h \
	format/files/origin.h \
	format/files/path_walk.c \
	format/files/path_walk.h \
	format/files/program.c \
	format/files/program.h \
	format/files/run_names.c \
	format/files/run_names.h \
	format/go/go_image.c \
	format/go/go_image.h \
	format/go/inlining.c \
	format/go/inlining.h \
	format/go/pclntab.c \
	format/go/pclntab.h \
	format/hash.h \
	format/newer_linux.h \
	format/jit/code_tail.c \
	format/jit/code_tail.h \
	format/jit/jit_clock.c \
	format/jit/jit_clock.h \
	format/jit/jitdump.c \
	format/jit/jitdump.h \
	format/jit/jitdump_write.c \
	format/jit/jitdump_write.h \
	format/jit/perf_map.c \
	format/jit/perf_map.h \
	format/retention/retention.c \
	format/retention/retention.h \
	format/secrets/command_line.c \
	format/secrets/command_line.h \
	format/secrets/secret_names.c \
	format/secrets/secret_names.h \
	format/settings/settings.c \
	format/settings/settings.h \
	format/stream/decode.c \
	format/stream/decode.h \
	format/stream/encode.c \
	format/stream/encode.h \
	format/stream/function_records.h \
	format/stream/heap_events.c \
	format/stream/heap_events.h \
	format/stream/heap_records.h \
	format/stream/layout.c \
	format/stream/layout.h \
	format/stream/lock_frames.h \
	format/stream/machine.h \
	format/stream/parity.c \
	format/stream/parity.h \
	format/stream/records.h \
	format/stream/runtime_events.h \
	format/stream/stream.h \
	format/stream/task_records.h \
	format/stream/writer.c \
	format/stream/writer.h \
	format/text.c \
	format/text.h \
	format/wall/account.c \
	format/wall/account.h \
	format/wall/blocked_call.c \
	format/wall/blocked_call.h

libtools_a_SOURCES += \
	format/readers/nettrace.c \
	format/readers/nettrace.h \
	format/readers/perf_data.c \
	format/readers/perf_data.h \
	format/readers/stream_read.c \
	format/readers/stream_read.h

check_PROGRAMS += \
	tests/unit/format/test_binary_keys \
	tests/unit/format/test_clr_contract \
	tests/unit/format/test_code_files \
	tests/unit/format/test_cursor \
	tests/unit/format/test_file_names \
	tests/unit/format/test_heap_events \
	tests/unit/format/test_ipc \
	tests/unit/format/test_jitdump_write \
	tests/unit/format/test_nettrace \
	tests/unit/format/test_parity \
	tests/unit/format/test_pclntab \
	tests/unit/format/test_program \
	tests/unit/format/test_secrets \
	tests/unit/format/test_settings \
	tests/unit/format/test_stream_read

# These use malloc, so in the library they are host code.
code_table_sources = \
	format/code_tables/code_table.c \
	format/code_tables/code_table.h \
	format/code_tables/scope_table.c \
	format/code_tables/scope_table.h
libtools_a_SOURCES += $(code_table_sources)
