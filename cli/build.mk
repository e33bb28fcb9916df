bin_PROGRAMS = preprof
preprof_SOURCES = \
	cli/archive.c \
	cli/capture.c \
	cli/capture.h \
	cli/child.c \
	cli/child.h \
	cli/collect.c \
	cli/command.c \
	cli/command.h \
	cli/commands.def \
	cli/diff.c \
	cli/export.c \
	cli/gc.c \
	cli/info.c \
	cli/jit.c \
	cli/library.c \
	cli/library.h \
	cli/main.c \
	cli/peer.c \
	cli/peer.h \
	cli/preloadable.c \
	cli/preloadable.h \
	cli/ps.c \
	cli/reading.c \
	cli/reading.h \
	cli/record.c \
	cli/record_options.c \
	cli/record_options.h \
	cli/record_summary.c \
	cli/record_summary.h \
	cli/report.c \
	cli/sockets.c \
	cli/sockets.h \
	cli/witness.c \
	cli/witness.h
