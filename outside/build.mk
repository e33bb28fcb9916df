libtools_a_SOURCES += \
	outside/outside.h \
	outside/stop/arch.h \
	outside/stop/completion.c \
	outside/stop/completion.h \
	outside/stop/detour.c \
	outside/stop/detour.h \
	outside/stop/privileged_exec.c \
	outside/stop/privileged_exec.h \
	outside/stop/procfs.c \
	outside/stop/procfs.h \
	outside/stop/remainder.c \
	outside/stop/remainder.h \
	outside/stop/restart.c \
	outside/stop/restart.h \
	outside/stop/seize.c \
	outside/stop/seize.h \
	outside/stop/stopper.c \
	outside/stop/stopper.h \
	outside/stop/x86_64/stub.c \
	outside/stop/x86_64/stub.h \
	outside/stop/x86_64/tracee.c \
	outside/stop/x86_64/tracee.h

check_PROGRAMS += \
	tests/unit/outside/test_stopped_transfers \
	tests/unit/outside/test_stopped_waits \
	tests/unit/outside/test_stopper
