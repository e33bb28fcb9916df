freestanding_sources += \
	locks/owner.c \
	locks/owner.h \
	locks/recognize.c \
	locks/recognize.h \
	locks/wait.c \
	locks/wait.h

check_PROGRAMS += tests/unit/locks/test_recognize
