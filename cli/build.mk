bin_PROGRAMS = preprof
preprof_SOURCES = \
	cli/base/command.c \
	cli/base/command.h \
	cli/base/reading.c \
	cli/base/reading.h \
	cli/commands/archive.c \
	cli/commands/collect.c \
	cli/commands/commands.def \
	cli/commands/commands.h \
	cli/commands/diff.c \
	cli/commands/export.c \
	cli/commands/gc.c \
	cli/commands/info.c \
	cli/commands/jit.c \
	cli/commands/ps.c \
	cli/commands/record.c \
	cli/commands/report.c \
	cli/launch/child.c \
	cli/launch/child.h \
	cli/launch/group_probe.c \
	cli/launch/group_probe.h \
	cli/launch/library.c \
	cli/launch/library.h \
	cli/launch/preloadable.c \
	cli/launch/preloadable.h \
	cli/launch/record_options.c \
	cli/launch/record_options.h \
	cli/launch/record_summary.c \
	cli/launch/record_summary.h \
	cli/live/capture.c \
	cli/live/capture.h \
	cli/live/peer.c \
	cli/live/peer.h \
	cli/live/sockets.c \
	cli/live/sockets.h \
	cli/main.c
