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
