# make bench [BENCH='handler curves --repeats 9']
.PHONY: bench
bench: all
	$(srcdir)/bench/run --build '$(abs_builddir)' $(BENCH)
