libtools_a_SOURCES += \
	output/archive.c \
	output/archive.h \
	output/diff.h \
	output/diff_json.c \
	output/diff_page.c \
	output/diff_text.c \
	output/exporter.h \
	output/exporters.def \
	output/figures.c \
	output/figures.h \
	output/file.c \
	output/file.h \
	output/folded.c \
	output/gc_view.c \
	output/gc_view.h \
	output/head.c \
	output/head.h \
	output/html.c \
	output/html_events.c \
	output/html_events.h \
	output/jit_view.c \
	output/jit_view.h \
	output/json.c \
	output/json.h \
	output/page.c \
	output/page.h \
	output/page_files.c \
	output/page_files.h \
	output/perf.c \
	output/perf_places.c \
	output/perf_places.h \
	output/pprof.c \
	output/rows.c \
	output/rows.h \
	output/source_lines.c \
	output/source_lines.h \
	output/speedscope.c \
	output/string_table.c \
	output/string_table.h \
	output/table.c \
	output/table.h \
	output/text.c \
	output/text.h \
	output/tree.c \
	output/tree.h \
	output/view.h \
	output/view_callers.c \
	output/view_functions.c \
	output/view_lines.c \
	output/view_modules.c \
	output/view_processes.c \
	output/view_threads.c \
	output/view_tree.c

# The pprof export's generated code.
pprof_generated = output/pprof.pb-c.c output/pprof.pb-c.h
nodist_libtools_a_SOURCES += $(pprof_generated)
BUILT_SOURCES += $(pprof_generated)
CLEANFILES += $(pprof_generated)
EXTRA_DIST += output/pprof.proto

output/pprof.pb-c.c: $(srcdir)/output/pprof.proto
	$(AM_V_GEN)$(PROTOC_C) --proto_path=$(srcdir) --c_out=. $(srcdir)/output/pprof.proto
output/pprof.pb-c.h: output/pprof.pb-c.c ;
output/pprof.$(OBJEXT): output/pprof.pb-c.h

# The page's sources, which the assembler puts into page_files.o. The compiler does not see them.
page_files = \
	output/page/body.html \
	output/page/layout.css \
	output/page/theme.css \
	output/page/boxes.js \
	output/page/data.js \
	output/page/diff.js \
	output/page/dom.js \
	output/page/flame.js \
	output/page/functions.js \
	output/page/health.js \
	output/page/labels.js \
	output/page/lanes.js \
	output/page/model.js \
	output/page/profile.js \
	output/page/range.js \
	output/page/runtime.js \
	output/page/samples.js \
	output/page/shell.js \
	output/page/state.js \
	output/page/table.js \
	output/page/timeline.js \
	output/page/tree.js \
	output/page/units.js
output/page_files.$(OBJEXT): $(page_files)
EXTRA_DIST += $(page_files) output/page/eslint.config.mjs output/page/tsconfig.json \
	output/page/package.json output/page/package-lock.json
