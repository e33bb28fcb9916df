/*
 * The messages of .NET's diagnostics protocol, for clients and for servers. preprof's control
 * socket uses the same framing; docs/protocol.md has the bytes. Allocates nothing;
 * async-signal-safe.
 *
 * Each pp_ipc_put_ function writes one whole message at `out` and returns its size.
 */
#ifndef PP_FORMAT_CONTROL_IPC_H
#define PP_FORMAT_CONTROL_IPC_H

#include "format/cursor.h"

enum {
	PP_IPC_HEADER_SIZE = 20,
	PP_IPC_SHORT_SIZE = 64, /* room for any message but a request to collect */
	PP_IPC_MAX_SIZE = 65535,
};

/* The command set is in the high byte. Set 0x50 is preprof's own. */
enum pp_ipc_command {
	PP_IPC_STOP_TRACING = 0x0201,
	PP_IPC_COLLECT_TRACING =
		0x0202, /* always with a rundown: a list of the code already loaded */
	PP_IPC_COLLECT_TRACING2 = 0x0203, /* adds `wants_rundown` */
	PP_IPC_COLLECT_TRACING3 = 0x0204, /* adds `wants_stacks` */
	PP_IPC_COLLECT_TRACING4 = 0x0205, /* asks for the rundown by keywords */
	PP_IPC_ENABLE_PERF_MAP = 0x0405,  /* these three are .NET's alone, from version 8 */
	PP_IPC_DISABLE_PERF_MAP = 0x0406,
	PP_IPC_PROCESS_INFO3 = 0x0408,
	PP_IPC_STATUS = 0x5001,
	PP_IPC_OK = 0xff00,
	PP_IPC_ERROR = 0xffff,
};

#define PP_IPC_BAD_ENCODING UINT32_C(0x80131384)
#define PP_IPC_UNKNOWN_COMMAND UINT32_C(0x80131385)
#define PP_IPC_UNKNOWN_MAGIC UINT32_C(0x80131386)
#define PP_IPC_NOT_SUPPORTED UINT32_C(0x80131515)
#define PP_IPC_FAILED UINT32_C(0x80004005)
#define PP_IPC_ACCESS_DENIED UINT32_C(0x80070005)

enum { PP_IPC_FORMAT_NETTRACE = 1 }; /* 0 is the older netperf */

struct pp_ipc_message {
	uint16_t command; /* enum pp_ipc_command, or any other */
	struct pp_bytes payload;
	size_t size; /* of the whole message; while the header is incomplete, of the header */
};

enum pp_ipc_step {
	PP_IPC_GOT_MESSAGE,
	PP_IPC_NEEDS_MORE, /* read up to `size` bytes and no more: a stream may follow */
	PP_IPC_WRONG_MAGIC,
	PP_IPC_WRONG_SIZE, /* less than a header */
};

/* Find the message at the start of `bytes`. Its payload is borrowed from them. */
enum pp_ipc_step pp_ipc_next_message(struct pp_bytes bytes, struct pp_ipc_message *message);

/* A message with no payload. */
size_t pp_ipc_put_command(uint8_t *out, enum pp_ipc_command command);

/* PP_IPC_STOP_TRACING, or the PP_IPC_OK that answers it or a request to collect. */
size_t pp_ipc_put_session(uint8_t *out, enum pp_ipc_command command, uint64_t session);
bool pp_ipc_get_session(const struct pp_ipc_message *message, uint64_t *session);

size_t pp_ipc_put_error(uint8_t *out, uint32_t code);

/* 0 for PP_IPC_OK, the code of PP_IPC_ERROR, and PP_IPC_BAD_ENCODING for anything else. */
uint32_t pp_ipc_get_error(const struct pp_ipc_message *reply);

struct pp_ipc_collect {
	uint32_t buffer_mb;
	uint32_t format;
	bool wants_rundown;
	bool wants_stacks;
};

/* A provider to ask for. Its texts are ASCII; `arguments` is "key=value;key=value", or NULL. */
struct pp_ipc_provider {
	const char *name;
	uint64_t keywords;
	uint32_t level;
	const char *arguments;
};

/*
 * `command` is one of the four requests to collect; what it cannot express is left out.
 * Returns 0 if the message needs more than `room` bytes or than the protocol allows.
 */
size_t pp_ipc_put_collect(uint8_t *out, size_t room, enum pp_ipc_command command,
			  const struct pp_ipc_collect *collect,
			  const struct pp_ipc_provider *providers, size_t count);

/*
 * Check a whole request to collect. `providers` is then at the first provider, and is empty after
 * the last. Fails for any other command.
 */
bool pp_ipc_get_collect(const struct pp_ipc_message *message, struct pp_ipc_collect *collect,
			struct pp_cursor *providers);

/* A provider as it was received. Its texts are UTF-16, without their NUL. */
struct pp_ipc_wide_provider {
	struct pp_bytes name;
	uint64_t keywords;
	uint32_t level;
	struct pp_bytes arguments;
};

bool pp_ipc_next_provider(struct pp_cursor *providers, struct pp_ipc_wide_provider *provider);

/* Copy UTF-16 text as a C string. Fails if it is not ASCII, or needs more than `room` bytes. */
bool pp_ipc_narrow(struct pp_bytes text, char *out, size_t room);

/* PP_IPC_ENABLE_PERF_MAP for a jitdump, which begins with all the code that there is. */
size_t pp_ipc_put_enable_jitdump(uint8_t *out);

/* The runtime's version, such as "8.0.15+abc", in the answer to PP_IPC_PROCESS_INFO3. */
bool pp_ipc_get_runtime_version(const struct pp_ipc_message *reply, char *out, size_t room);

/* The PP_IPC_OK that answers PP_IPC_STATUS. Later versions may add fields at its end. */
struct pp_ipc_status {
	uint32_t pid; /* as the process sees it */
	uint32_t rate_hz;
	uint8_t mode;	   /* enum pp_mode */
	uint8_t is_paused; /* the recording on disk takes no samples */
	uint8_t captures, max_captures;
};

size_t pp_ipc_put_status(uint8_t *out, const struct pp_ipc_status *status);
bool pp_ipc_get_status(const struct pp_ipc_message *reply, struct pp_ipc_status *status);

#endif
