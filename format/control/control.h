/* What the control socket's two ends agree on, beyond the framing of format/control/ipc.h. */
#ifndef PP_FORMAT_CONTROL_CONTROL_H
#define PP_FORMAT_CONTROL_CONTROL_H

/* A socket's name is PREFIX, the process id, "-", a key and SUFFIX. */
#define PP_CONTROL_PREFIX "preprof-"
#define PP_CONTROL_DOTNET_PREFIX "dotnet-diagnostic-"
#define PP_CONTROL_SUFFIX "-socket"
#define PP_CONTROL_DEFAULT_FOLDER "/tmp"

/* The provider whose arguments, "rate=HZ;mode=MODE", say how a capture wants to be sampled. */
#define PP_CONTROL_PROVIDER "preprof"

/*
 * With the argument "forks=DIGITS", each forked child carries the capture on. It connects to the
 * abstract socket whose name is this prefix and the first digits, and sends the other digits, which
 * are a key, and then what a client would get.
 */
#define PP_CONTROL_FORKS_PREFIX "preprof-forks-"

enum {
	PP_CONTROL_FORKS_NAME_DIGITS = 16,
	PP_CONTROL_FORKS_KEY_DIGITS = 32,
	PP_CONTROL_FORKS_DIGITS = PP_CONTROL_FORKS_NAME_DIGITS + PP_CONTROL_FORKS_KEY_DIGITS,

	/* An abstract socket is named as a file in TMPDIR would be, with this much of that path. */
	PP_CONTROL_ABSTRACT_FOLDER_SIZE = 60,
	PP_CONTROL_MAX_CAPTURES = 8,
	PP_CONTROL_MAX_BUFFER_MB = 1024,
};

#endif
