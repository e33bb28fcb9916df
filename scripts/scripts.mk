# For scripts/lint: the sources that the build writes, and the flags that find every header.
.PHONY: generated lint-flags
generated: $(BUILT_SOURCES) config.h
lint-flags:
	@cd $(srcdir) && echo $(DEFS) $(filter -D%,$(AM_CPPFLAGS)) -I. -Iinclude -Itests/hosts \
		-isystem "'$(abs_builddir)'" $(patsubst -I%,-isystem %,$(TOOLS_CFLAGS) $(filter -I/%,$(AM_CPPFLAGS)))
