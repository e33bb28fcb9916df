# These use libc alone.
environment_sources = \
	cli/environment/library.c \
	cli/environment/library.h \
	cli/environment/options.c \
	cli/environment/options.def \
	cli/environment/options.h

bin_PROGRAMS = preprof-run
preprof_run_SOURCES = $(environment_sources) \
	cli/wrapper/main.c \
	cli/wrapper/old_glibc.c \
	format/files/program.c \
	format/settings/settings.c
preprof_run_CFLAGS = -std=gnu11 $(WARNINGS)
preprof_run_LDFLAGS = -Wl,--wrap=__libc_start_main
preprof_run_LDADD =

if TOOLS
bin_PROGRAMS += preprof
endif
preprof_SOURCES = $(environment_sources) \
	cli/attach/coverage.c \
	cli/attach/coverage.h \
	cli/attach/descendants.c \
	cli/attach/descendants.h \
	cli/attach/library_signs.c \
	cli/attach/library_signs.h \
	cli/attach/process_facts.c \
	cli/attach/process_facts.h \
	cli/attach/record_program.c \
	cli/attach/record_program.h \
	cli/attach/record_running.c \
	cli/attach/record_running.h \
	cli/attach/recorder.c \
	cli/attach/recorder.h \
	cli/attach/snapshot.c \
	cli/attach/snapshot.h \
	cli/attach/target.c \
	cli/attach/target.h \
	cli/base/command.c \
	cli/base/command.h \
	cli/base/reading.c \
	cli/base/reading.h \
	cli/base/run_folder.c \
	cli/base/run_folder.h \
	cli/base/unix_socket.c \
	cli/base/unix_socket.h \
	cli/commands/annotate.c \
	cli/commands/archive.c \
	cli/commands/collect.c \
	cli/commands/commands.def \
	cli/commands/commands.h \
	cli/commands/diff.c \
	cli/commands/dump.c \
	cli/commands/export.c \
	cli/commands/gc.c \
	cli/commands/info.c \
	cli/commands/jit.c \
	cli/commands/locks.c \
	cli/commands/ps.c \
	cli/commands/record.c \
	cli/commands/report.c \
	cli/commands/top.c \
	cli/launch/broker.c \
	cli/launch/broker.h \
	cli/launch/child.c \
	cli/launch/child.h \
	cli/launch/group_probe.c \
	cli/launch/group_probe.h \
	cli/launch/preloadable.c \
	cli/launch/preloadable.h \
	cli/launch/record_options.c \
	cli/launch/record_options.h \
	cli/launch/record_summary.c \
	cli/launch/record_summary.h \
	cli/launch/spawn.c \
	cli/launch/spawn.h \
	cli/live/capture.c \
	cli/live/capture.h \
	cli/live/capture_set.c \
	cli/live/capture_set.h \
	cli/live/foreign_roots.c \
	cli/live/foreign_roots.h \
	cli/live/peer.c \
	cli/live/peer.h \
	cli/live/sockets.c \
	cli/live/sockets.h \
	cli/main.c \
	cli/top/display.c \
	cli/top/display.h \
	cli/top/picture_maker.c \
	cli/top/picture_maker.h \
	cli/top/screen.c \
	cli/top/screen.h \
	cli/top/session.c \
	cli/top/session.h \
	cli/top/subject.c \
	cli/top/subject.h
preprof_LDADD = $(LDADD) $(CURSES_LIBS)

curses_objects = cli/top/screen.$(OBJEXT)
$(curses_objects): AM_CFLAGS += $(CURSES_CFLAGS)
