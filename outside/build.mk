libtools_a_SOURCES += \
	outside/outside.h \
	outside/stop/stopper.h
