# The names of the system calls come from the kernel's headers.
BUILT_SOURCES += analyze/syscalls.def
CLEANFILES += analyze/syscalls.def
analyze/sample.$(OBJEXT): analyze/syscalls.def
analyze/syscalls.def:
	$(AM_V_GEN)$(MKDIR_P) analyze && echo '#include <asm/unistd.h>' | $(CC) -E -dM - | \
		sed -n 's/^.define __NR_\([a-z0-9_]*\) \([0-9]*\)$$/[\2] = "\1",/p' >$@
