/* preprof ps: the processes that `preprof collect` can capture. */
#include <errno.h>
#include <pwd.h>
#include <unistd.h>

#include "analyze/model/recording.h"
#include "cli/commands/commands.h"
#include "cli/live/sockets.h"
#include "format/secrets/command_line.h"
#include "output/base/json.h"
#include "output/base/table.h"

enum { STATUS_TIMEOUT_MS = 2000 };

struct listed_process {
	struct ucred who;
	const char *path;
	bool is_dotnet, has_status;
	struct pp_ipc_status status;
};

static bool ask_status(struct pp_peer *peer, struct pp_ipc_status *status, GError **error)
{
	uint8_t request[PP_IPC_SHORT_SIZE];
	struct pp_ipc_message reply;

	pp_peer_send(peer, request, pp_ipc_put_command(request, PP_IPC_STATUS));
	return pp_peer_receive(peer, STATUS_TIMEOUT_MS, &reply, error) &&
	       pp_ipc_get_status(&reply, status);
}

static int compare_pids(const void *one, const void *other)
{
	return ((const struct listed_process *)one)->who.pid -
	       ((const struct listed_process *)other)->who.pid;
}

/* A .NET process with preprof in it is listed once, as preprof's. */
static GArray *find_processes(const GPtrArray *paths)
{
	GArray *processes = g_array_new(false, false, sizeof(struct listed_process));
	g_autoptr(GHashTable) pids = g_hash_table_new(NULL, NULL);

	for (size_t i = 0; i < paths->len; i++) {
		g_autoptr(pp_peer) peer = pp_socket_connect(paths->pdata[i], 0, NULL);
		g_autoptr(GError) failure = NULL;

		if (!peer || (geteuid() != 0 && peer->who.uid != geteuid()) ||
		    (peer->who.pid && !g_hash_table_add(pids, GINT_TO_POINTER(peer->who.pid))))
			continue;

		struct listed_process process = { .who = peer->who,
						  .path = paths->pdata[i],
						  .is_dotnet = pp_socket_is_dotnet(peer->path) };

		process.has_status =
			!process.is_dotnet && ask_status(peer, &process.status, &failure);
		if (!failure || failure->code == ETIMEDOUT)
			g_array_append_val(processes, process);
	}
	g_array_sort(processes, compare_pids);
	return processes;
}

static char *command_of(const struct listed_process *process)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", process->who.pid);
	g_autofree char *words = NULL;
	size_t size = 0;

	if (!g_file_get_contents(path, &words, &size, NULL))
		return g_strdup("");
	// A server that sets its title leaves one word and padding.
	while (size > 0 && (words[size - 1] == '\0' || words[size - 1] == ' '))
		size--;
	size = pp_mask_secrets(words, size);
	words[size] = '\0';
	return size == strlen(words) ? g_steal_pointer(&words)
				     : pp_arguments_join((struct pp_bytes){ words, size + 1 });
}

static const char *state_of(const struct listed_process *process)
{
	if (process->is_dotnet)
		return "ready";
	if (!process->has_status)
		return "silent";
	return process->status.is_paused ? "paused" : "recording";
}

static void print_json(const GArray *processes)
{
	json_t *list = json_array();

	for (size_t i = 0; i < processes->len; i++) {
		const struct listed_process *process =
			&g_array_index(processes, struct listed_process, i);
		g_autofree char *command = command_of(process);
		json_t *entry = json_object();

		pp_json_set_count(entry, "pid", process->who.pid);
		pp_json_set_count(entry, "uid", process->who.uid);
		pp_json_set_text(entry, "kind", process->is_dotnet ? "dotnet" : "preprof");
		pp_json_set_text(entry, "state", state_of(process));
		if (process->has_status) {
			pp_json_set_text(entry, "mode", pp_mode_name(process->status.mode));
			pp_json_set_count(entry, "rate_hz", process->status.rate_hz);
			pp_json_set_count(entry, "captures", process->status.captures);
		}
		pp_json_set_text(entry, "socket", process->path);
		pp_json_set_text(entry, "command", command);
		json_array_append_new(list, entry);
	}
	pp_json_print(json_pack("{so}", "processes", list), stdout);
}

static void add_row(struct pp_table *table, const struct listed_process *process)
{
	g_autofree char *command = command_of(process);
	const struct passwd *user = getpwuid(process->who.uid);

	if (process->who.pid)
		pp_table_cellf(table, "%d", process->who.pid);
	else
		pp_table_cell(table, "-");
	if (user)
		pp_table_cell(table, user->pw_name);
	else
		pp_table_cellf(table, "%u", process->who.uid);
	pp_table_cell(table, process->is_dotnet ? "dotnet" : "preprof");
	pp_table_cell(table, state_of(process));
	if (process->has_status) {
		pp_table_cellf(table, "%s, %u Hz", pp_mode_name(process->status.mode),
			       process->status.rate_hz);
		pp_table_cellf(table, "%u", process->status.captures);
	} else {
		pp_table_cell(table, "-");
		pp_table_cell(table, "-");
	}
	// A process of another container has no id here: its socket is the way to name it.
	pp_table_cell(table, *command ? command : process->path);
}

static void print_table(const GArray *processes)
{
	g_autoptr(pp_table) table = pp_table_create();
	struct pp_terminal terminal = pp_terminal_of(stdout);

	pp_table_column(table, "PID", PP_COLUMN_NUMBER);
	pp_table_column(table, "USER", PP_COLUMN_WORD);
	pp_table_column(table, "KIND", PP_COLUMN_WORD);
	pp_table_column(table, "STATE", PP_COLUMN_WORD);
	pp_table_column(table, "SAMPLING", PP_COLUMN_WORD);
	pp_table_column(table, "CAPTURES", PP_COLUMN_NUMBER);
	pp_table_column(table, "COMMAND", PP_COLUMN_TEXT);
	for (size_t i = 0; i < processes->len; i++)
		add_row(table, &g_array_index(processes, struct listed_process, i));
	pp_table_print(table, &terminal);
}

static int run(int argc, char **argv)
{
	g_autofree char *folder = NULL;
	gboolean everywhere = false, wants_json = false;
	const GOptionEntry entries[] = {
		{ "socket-dir", 0, 0, G_OPTION_ARG_FILENAME, &folder,
		  "Look for sockets in this folder", "DIR" },
		{ "all", 'a', 0, G_OPTION_ARG_NONE, &everywhere,
		  "Look everywhere, though an option or a variable names a folder", NULL },
		{ "json", 0, 0, G_OPTION_ARG_NONE, &wants_json, "Print JSON", NULL },
		G_OPTION_ENTRY_NULL,
	};
	g_autoptr(GOptionContext) context = pp_command_options(&pp_command_ps, entries);

	if (!pp_command_parse(context, &argc, &argv))
		return PP_EXIT_USAGE;
	if (argc > 1)
		return pp_fail_usage("ps takes no argument, but got '%s'", argv[1]);

	g_autoptr(GPtrArray) paths = pp_sockets_list(folder, everywhere);
	g_autoptr(GArray) processes = find_processes(paths);

	if (wants_json)
		print_json(processes);
	else if (processes->len > 0)
		print_table(processes);
	else
		pp_say("found no process to capture; start one with `preprof-run --paused --`");
	return PP_EXIT_OK;
}

const struct pp_command pp_command_ps = {
	.name = "ps",
	.arguments = "",
	.summary = "List the processes that can be captured",
	.examples = "  preprof ps\n"
		    "  preprof ps --socket-dir /run/app --json\n",
	.run = run,
};
