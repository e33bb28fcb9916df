#include "outside/runtimes/dotnet_switch.h"

#include <fcntl.h>
#include <glib.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "format/control/control.h"
#include "format/control/ipc.h"
#include "format/jit/code_tail.h"
#include "outside/proc/task.h"

/* All that the guardian needs, since it cannot allocate. */
struct dotnet_errand {
	struct pp_process_view view;
	struct sockaddr_un address;
	int dump_folder;
	const char *dump_name;
	uint8_t reply[PP_IPC_MAX_SIZE];
};

/* A name proves nothing, so the kernel is asked who listens. */
static int connect_to_runtime(const struct dotnet_errand *errand)
{
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);
	struct ucred who;
	socklen_t size = sizeof(who);

	if (fd < 0)
		return -1;
	// For a listener whose queue is full.
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){ .tv_sec = 2 },
		   sizeof(struct timeval));
	if (connect(fd, (const struct sockaddr *)&errand->address, sizeof(errand->address)) == 0 &&
	    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &who, &size) == 0 &&
	    who.pid == errand->view.pid)
		return fd;
	close(fd);
	return -1;
}

static void remove_dump(const struct dotnet_errand *errand)
{
	struct stat status;

	if (fstatat(errand->dump_folder, errand->dump_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	    pp_code_file_is_trusted(&status, errand->view.uid, errand->view.effective_uid))
		unlinkat(errand->dump_folder, errand->dump_name, 0);
}

/*
 * One request and its reply. The end of `owner` ends the wait if the request changes nothing. Any
 * other is seen through, since the runtime may carry it out at any later time.
 */
static bool converse(struct dotnet_errand *errand, int owner, bool changes_nothing,
		     struct pp_bytes request, struct pp_ipc_message *reply_ret)
{
	enum { TIDY_PERIOD_MS = 100 };
	int fd = connect_to_runtime(errand);
	struct pollfd fds[] = { { fd, POLLIN, 0 }, { owner, POLLIN, 0 } };
	enum pp_ipc_step step = PP_IPC_NEEDS_MORE;
	size_t size = 0;

	if (fd < 0)
		return false;
	send(fd, request.data, request.size, MSG_NOSIGNAL);
	while (step == PP_IPC_NEEDS_MORE) {
		poll(fds, G_N_ELEMENTS(fds), fds[1].fd < 0 ? TIDY_PERIOD_MS : -1);
		if (fds[1].revents && changes_nothing)
			break;
		if (fds[1].revents)
			fds[1].fd = -1;
		// A runtime that hangs while it lists its code has made the file already.
		if (fds[1].fd < 0)
			remove_dump(errand);
		if (!fds[0].revents)
			continue;
		ssize_t got = read(fd, errand->reply + size, sizeof(errand->reply) - size);

		if (got <= 0)
			break;
		size += got;
		step = pp_ipc_next_message((struct pp_bytes){ errand->reply, size }, reply_ret);
	}
	close(fd);
	return step == PP_IPC_GOT_MESSAGE;
}

/*
 * Before 10.0.10, .NET 10 takes the dump's lock under that of its stubs in a way that can deadlock
 * with a collection (dotnet/runtime#128401).
 */
static bool can_deadlock(const char *version)
{
	static const char series[] = "10.0.";

	return strncmp(version, series, strlen(series)) == 0 && version[strlen(series)] &&
	       !g_ascii_isdigit(version[strlen(series) + 1]);
}

/* A runtime that is stopped or stuck gets only this question, which leaves nothing behind. */
static bool probe(struct dotnet_errand *errand, int owner, uint8_t *answer_ret)
{
	uint8_t request[PP_IPC_SHORT_SIZE];
	struct pp_ipc_message reply;
	char version[256];

	if (!converse(
		    errand, owner, true,
		    (struct pp_bytes){ request, pp_ipc_put_command(request, PP_IPC_PROCESS_INFO3) },
		    &reply))
		*answer_ret = PP_DOTNET_UNREACHABLE;
	else if (pp_ipc_get_error(&reply) == PP_IPC_UNKNOWN_COMMAND)
		*answer_ret = PP_DOTNET_TOO_OLD;
	else if (!pp_ipc_get_runtime_version(&reply, version, sizeof(version)))
		*answer_ret = PP_DOTNET_REFUSED;
	else if (can_deadlock(version))
		*answer_ret = PP_DOTNET_UNSAFE;
	else
		return true;
	return false;
}

static enum pp_dotnet_answer enable(struct dotnet_errand *errand, int owner)
{
	uint8_t request[PP_IPC_SHORT_SIZE];
	struct pp_ipc_message reply;

	if (!converse(errand, owner, false,
		      (struct pp_bytes){ request, pp_ipc_put_enable_jitdump(request) }, &reply))
		return PP_DOTNET_UNREACHABLE;
	return pp_ipc_get_error(&reply) == 0 ? PP_DOTNET_LISTED : PP_DOTNET_REFUSED;
}

static void run_errand(int owner, void *context)
{
	struct dotnet_errand *errand = context;
	uint8_t request[PP_IPC_SHORT_SIZE], answer;
	struct pp_ipc_message reply;

	if (!probe(errand, owner, &answer)) {
		send(owner, &answer, 1, MSG_NOSIGNAL);
		return;
	}
	do {
		answer = enable(errand, owner);
		send(owner, &answer, 1, MSG_NOSIGNAL);
	} while (recv(owner, &answer, 1, 0) == 1);
	remove_dump(errand);
	converse(errand, owner, false,
		 (struct pp_bytes){ request, pp_ipc_put_command(request, PP_IPC_DISABLE_PERF_MAP) },
		 &reply);
}

bool pp_dotnet_switch_on(struct pp_guardian *guardian, const struct pp_process_view *view,
			 int dump_folder, const char *dump_name)
{
	g_autofree char *chosen = pp_process_view_variable(view, "TMPDIR");
	g_autofree struct dotnet_errand *errand = g_new0(struct dotnet_errand, 1);
	int folder = pp_process_view_open_folder(view, chosen ?: PP_CONTROL_DEFAULT_FOLDER);
	struct pp_task_stat stat = { 0 };

	if (folder < 0)
		return false;
	pp_proc_stat(view->process_fd, &stat);
	errand->view = *view;
	errand->dump_folder = dump_folder;
	errand->dump_name = dump_name;
	errand->address.sun_family = AF_UNIX;
	g_snprintf(errand->address.sun_path, sizeof(errand->address.sun_path),
		   "/proc/self/fd/%d/" PP_CONTROL_DOTNET_PREFIX
		   "%d-%" G_GUINT64_FORMAT PP_CONTROL_SUFFIX,
		   folder, view->own_pid, stat.start_ticks);

	bool is_started =
		pp_guardian_start(guardian, (int[]){ folder, dump_folder }, 2, run_errand, errand);

	close(folder);
	return is_started;
}

void pp_dotnet_switch_repeat(const struct pp_guardian *guardian)
{
	send(guardian->socket, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

enum pp_dotnet_answer pp_dotnet_switch_answer(const struct pp_guardian *guardian, int timeout_ms)
{
	uint8_t answer;

	if (poll(&(struct pollfd){ guardian->socket, POLLIN, 0 }, 1, timeout_ms) <= 0)
		return PP_DOTNET_SILENT;
	return recv(guardian->socket, &answer, 1, 0) == 1 ? answer : PP_DOTNET_UNREACHABLE;
}
