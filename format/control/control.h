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

enum {
	/* An abstract socket is named as a file in TMPDIR would be, with this much of that path. */
	PP_CONTROL_ABSTRACT_FOLDER_SIZE = 60,
	PP_CONTROL_MAX_CAPTURES = 8,
	PP_CONTROL_MAX_BUFFER_MB = 1024,
};

#endif
