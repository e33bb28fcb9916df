libtools_a_SOURCES += \
	output/base/file.c \
	output/base/file.h \
	output/base/json.c \
	output/base/json.h \
	output/base/string_table.c \
	output/base/string_table.h \
	output/base/table.c \
	output/base/table.h \
	output/base/text.c \
	output/base/text.h \
	output/export/archive.c \
	output/export/archive.h \
	output/export/exporter.h \
	output/export/exporters.def \
	output/export/firefox.c \
	output/export/firefox_markers.c \
	output/export/firefox_markers.h \
	output/export/firefox_samples.c \
	output/export/firefox_samples.h \
	output/export/firefox_tables.c \
	output/export/firefox_tables.h \
	output/export/folded.c \
	output/export/html.c \
	output/export/perf.c \
	output/export/perf_process.c \
	output/export/perf_process.h \
	output/export/pprof.c \
	output/export/speedscope.c \
	output/html/diff_page.c \
	output/html/diff_page.h \
	output/html/page.c \
	output/html/page.h \
	output/html/page_code.c \
	output/html/page_code.h \
	output/html/page_events.c \
	output/html/page_events.h \
	output/html/page_files.c \
	output/html/page_files.h \
	output/html/page_heap.c \
	output/html/page_heap.h \
	output/html/page_source.c \
	output/html/page_source.h \
	output/html/page_tree.c \
	output/html/page_tree.h \
	output/html/profile_page.c \
	output/html/profile_page.h \
	output/source/excerpt.c \
	output/source/excerpt.h \
	output/source/source_access.c \
	output/source/source_access.h \
	output/source/source_files.c \
	output/source/source_files.h \
	output/source/source_match.c \
	output/source/source_match.h \
	output/views/annotated.c \
	output/views/annotated.h \
	output/views/annotated_json.c \
	output/views/annotated_json.h \
	output/views/annotated_text.c \
	output/views/annotated_text.h \
	output/views/asker_lines.c \
	output/views/asker_lines.h \
	output/views/diff_json.c \
	output/views/diff_json.h \
	output/views/diff_text.c \
	output/views/diff_text.h \
	output/views/diff_warnings.c \
	output/views/diff_warnings.h \
	output/views/dump_view.c \
	output/views/dump_view.h \
	output/views/event_tables.c \
	output/views/event_tables.h \
	output/views/gc_view.c \
	output/views/gc_view.h \
	output/views/head.c \
	output/views/head.h \
	output/views/health_notes.c \
	output/views/health_notes.h \
	output/views/heap_notes.c \
	output/views/heap_notes.h \
	output/views/instruction_words.c \
	output/views/instruction_words.h \
	output/views/jit_view.c \
	output/views/jit_view.h \
	output/views/left_out_note.c \
	output/views/left_out_note.h \
	output/views/locks_view.c \
	output/views/locks_view.h \
	output/views/process_notes.c \
	output/views/process_notes.h \
	output/views/rows.c \
	output/views/rows.h \
	output/views/top_view.c \
	output/views/top_view.h \
	output/views/tree.c \
	output/views/tree.h \
	output/views/view.h \
	output/views/view_callers.c \
	output/views/view_functions.c \
	output/views/view_lines.c \
	output/views/view_modules.c \
	output/views/view_processes.c \
	output/views/view_threads.c \
	output/views/view_tree.c \
	output/views/views.def

# The pprof export's generated code.
pprof_generated = output/export/pprof.pb-c.c output/export/pprof.pb-c.h
nodist_libtools_a_SOURCES += $(pprof_generated)
if TOOLS
BUILT_SOURCES += $(pprof_generated)
endif
CLEANFILES += $(pprof_generated)
EXTRA_DIST += output/export/pprof.proto

output/export/pprof.pb-c.c: $(srcdir)/output/export/pprof.proto
	$(AM_V_GEN)$(PROTOC_C) --proto_path=$(srcdir) --c_out=. $(srcdir)/output/export/pprof.proto
output/export/pprof.pb-c.h: output/export/pprof.pb-c.c ;
output/export/pprof.$(OBJEXT): output/export/pprof.pb-c.h

# The page's sources, which the assembler puts into page_files.o. The compiler does not see them.
page_files = \
	output/page/body.html \
	output/page/guard.html \
	output/page/code.css \
	output/page/layout.css \
	output/page/theme.css \
	output/page/boxes.js \
	output/page/choice.js \
	output/page/commands.js \
	output/page/data.js \
	output/page/diff.js \
	output/page/dom.js \
	output/page/flame.js \
	output/page/focus.js \
	output/page/functions.js \
	output/page/health.js \
	output/page/heap.js \
	output/page/instructions.js \
	output/page/labels.js \
	output/page/lanes.js \
	output/page/listing.js \
	output/page/matches.js \
	output/page/model.js \
	output/page/names.js \
	output/page/patterns.js \
	output/page/places.js \
	output/page/profile.js \
	output/page/range.js \
	output/page/roster.js \
	output/page/runtime.js \
	output/page/samples.js \
	output/page/shell.js \
	output/page/source.js \
	output/page/state.js \
	output/page/table.js \
	output/page/timeline.js \
	output/page/tree.js \
	output/page/units.js
BUILT_SOURCES += output/html/page_files.def
CLEANFILES += output/html/page_files.def
output/html/page_files.def: Makefile
	$(AM_V_GEN)$(MKDIR_P) output/html && printf '%s\n' $(page_files) | \
		sed 's|.*/\(.*\)\.\(.*\)|PP_PAGE_FILE(\1, \2)|' >$@
output/html/page_files.$(OBJEXT): output/html/page_files.def $(page_files)
EXTRA_DIST += $(page_files) output/page/eslint.config.mjs output/page/tsconfig.json \
	output/page/package.json output/page/package-lock.json

check_PROGRAMS += tests/unit/output/test_source_text
