# make benchmark [BENCH='handler curves --repeats 9']
# A target named as the folder would be run by `make dist`.
.PHONY: benchmark
benchmark: all
	$(srcdir)/bench/run --build '$(abs_builddir)' $(BENCH)
