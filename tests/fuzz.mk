# For scripts/fuzz: the program fuzz-NAME is tests/fuzz/NAME.c with libFuzzer.
fuzz-%: $(srcdir)/tests/fuzz/%.c libtesting.a libtools.a
	$(AM_V_CCLD)$(COMPILE) -fsanitize=fuzzer -o $@ $^ $(TOOLS_LIBS)
