libtools_a_SOURCES += \
	outside/outside.h \
	outside/stop/arch.h \
	outside/stop/stopper.c \
	outside/stop/stopper.h \
	outside/stop/x86_64/tracee.c \
	outside/stop/x86_64/tracee.h
