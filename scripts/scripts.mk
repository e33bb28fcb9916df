# Both commands find the library from where they are, so an installed tree can be moved.
AM_CPPFLAGS += -DPP_BIN_TO_LIB='"$(BIN_TO_LIB)"'

# The build tree gets a preprof-run of its own, beside the library.
noinst_SCRIPTS = preprof-run
CLEANFILES += preprof-run
preprof-run: $(srcdir)/scripts/preprof-run config.status
	$(AM_V_GEN)sed -e 's|^preprof_bin_to_lib=.*|preprof_bin_to_lib="$(BIN_TO_LIB)"|' \
		-e 's|^preprof_version=.*|preprof_version=$(VERSION)|' \
		$(srcdir)/scripts/preprof-run >$@ && chmod +x $@
install-exec-hook: preprof-run
	$(INSTALL_SCRIPT) preprof-run '$(DESTDIR)$(bindir)/preprof-run'

# bash loads the completion of a command from the file of that name.
completiondir = $(datadir)/bash-completion/completions
completion_DATA = completions/preprof completions/preprof-run
CLEANFILES += $(completion_DATA)
$(completion_DATA): $(srcdir)/scripts/completion.bash
	$(AM_V_GEN)$(MKDIR_P) completions && cat $(srcdir)/scripts/completion.bash >$@

# For scripts/lint: the sources that the build writes, and the flags that find every header.
.PHONY: generated lint-flags
generated: $(BUILT_SOURCES) config.h
lint-flags:
	$(info $(DEFS) $(filter -D%,$(AM_CPPFLAGS)) -I. -Iinclude -Itests/hosts -isystem '$(abs_builddir)' \
		$(patsubst -I%,-isystem %,$(TOOLS_CFLAGS) $(filter -I/%,$(AM_CPPFLAGS))))
