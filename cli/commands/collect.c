/* preprof collect: a capture of a running process, with preprof in it or a .NET runtime. */
#include <signal.h>
#include <unistd.h>

#include "analyze/base/file_calls.h"
#include "analyze/base/units.h"
#include "analyze/input/load.h"
#include "analyze/store/keep.h"
#include "cli/commands/commands.h"
#include "cli/live/capture.h"
#include "cli/live/sockets.h"
#include "format/control/control.h"
#include "format/settings/settings.h"
#include "output/base/file.h"

enum { DEFAULT_BUFFER_MB = 64 };

/* The options, as they were typed and as they are understood. */
typedef struct collect_options {
	char *pid_text, *socket, *socket_folder, *duration_text, *rate_text, *mode_text;
	char *buffer_text, *output;
	gboolean skips_rundown;

	pid_t pid;
	uint64_t duration_ns;
	struct pp_live_capture_request request;
} collect_options;

static void options_clear(struct collect_options *own)
{
	char *texts[] = { own->pid_text,  own->socket,	  own->socket_folder, own->duration_text,
			  own->rate_text, own->mode_text, own->buffer_text,   own->output };

	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		g_free(texts[i]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(collect_options, options_clear)

static bool refuse(const char *option, const char *text, const char *expected)
{
	pp_fail_usage("%s is '%s'; it must be %s", option, text, expected);
	return false;
}

static bool parse_count(char *text, uint64_t most, uint64_t *count)
{
	return g_ascii_string_to_unsigned(g_strstrip(text), 10, 1, most, count, NULL);
}

static bool parse_sampling(struct collect_options *own)
{
	struct pp_settings settings = { .mode = UINT32_MAX };
	const char *expected;

	if ((expected = pp_settings_set(&settings, "PREPROF_RATE", own->rate_text ?: "")))
		return refuse("-F", own->rate_text, expected);
	if ((expected = pp_settings_set(&settings, "PREPROF_MODE", own->mode_text ?: "")))
		return refuse("--mode", own->mode_text, expected);
	own->request.rate_hz = settings.rate_hz;
	if (settings.mode != UINT32_MAX)
		own->request.mode = pp_mode_name(settings.mode);
	return true;
}

static bool parse_values(struct collect_options *own)
{
	uint64_t pid = 0, buffer_mb = DEFAULT_BUFFER_MB;

	if (own->pid_text && !parse_count(own->pid_text, INT_MAX, &pid))
		return refuse("-p", own->pid_text, "one process id");
	if (own->buffer_text &&
	    !parse_count(own->buffer_text, PP_CONTROL_MAX_BUFFER_MB, &buffer_mb))
		return refuse("--buffer-mb", own->buffer_text, "a whole number from 1 to 1024");
	if (own->duration_text &&
	    (!pp_settings_duration(own->duration_text, &own->duration_ns) || !own->duration_ns))
		return refuse("-d", own->duration_text, "a duration such as 500ms, 30s or 2m");
	own->pid = (pid_t)pid;
	own->request.buffer_mb = buffer_mb;
	own->request.wants_rundown = !own->skips_rundown;
	return parse_sampling(own);
}

static bool parse(struct collect_options *own, int argc, char **argv)
{
	const GOptionArg text = G_OPTION_ARG_FILENAME;
	const GOptionEntry entries[] = {
		{ "pid", 'p', 0, text, &own->pid_text, "Capture this process", "PID" },
		{ "socket", 0, 0, text, &own->socket, "Or the one behind this socket", "PATH" },
		{ "output", 'o', 0, text, &own->output,
		  "Write this file, or a new one in this folder; - is stdout", "PATH" },
		{ "duration", 'd', 0, text, &own->duration_text,
		  "Stop after this long, such as 30s; else at Ctrl-C", "DURATION" },
		{ "rate", 'F', 0, text, &own->rate_text,
		  "Samples a second per thread; else as the process was started", "HZ" },
		{ "mode", 0, 0, text, &own->mode_text, "cpu or wall; likewise", "MODE" },
		{ "no-rundown", 0, 0, G_OPTION_ARG_NONE, &own->skips_rundown,
		  "Leave out the names of JIT code that is older than the capture", NULL },
		{ "buffer-mb", 0, 0, text, &own->buffer_text,
		  "The most that the process may hold for us (64)", "N" },
		{ "socket-dir", 0, 0, text, &own->socket_folder,
		  "Also look for the process's socket here", "DIR" },
		G_OPTION_ENTRY_NULL,
	};
	g_autoptr(GOptionContext) context = pp_command_options(&pp_command_collect, entries);

	if (!pp_command_parse(context, &argc, &argv))
		return false;
	if (argc > 1)
		pp_fail_usage("collect takes no argument, but got '%s'", argv[1]);
	else if (!own->pid_text == !own->socket)
		pp_fail_usage("collect needs either -p PID or --socket PATH");
	else if (!own->output || !*own->output)
		pp_fail_usage("collect needs -o PATH");
	else if (g_str_equal(own->output, "-") && isatty(STDOUT_FILENO))
		pp_fail_usage("a recording is not for a terminal; name a file with -o");
	else
		return parse_values(own);
	return false;
}

static char *output_path(const char *output, const struct pp_peer *peer)
{
	if (!g_str_has_suffix(output, "/") && !g_file_test(output, G_FILE_TEST_IS_DIR))
		return g_strdup(output);

	g_autoptr(GDateTime) now = g_date_time_new_now_local();
	g_autofree char *time = g_date_time_format(now, "%Y%m%d-%H%M%S.%f");
	g_autofree char *name =
		g_strdup_printf("capture-%d-%s%s", peer->who.pid, time,
				pp_socket_is_dotnet(peer->path) ? ".nettrace" : PP_STREAM_SUFFIX);

	/* If this fails, so will the file, with the same cause. */
	pp_folder_reach(output, 0700);
	return g_build_filename(output, name, NULL);
}

/* A file that is there already keeps its contents until the capture has begun. */
static bool save(struct pp_live_capture *capture, const struct collect_options *own,
		 const char *path, GError **error)
{
	g_autoptr(pp_output) output = pp_output_open(path, PP_PRIVATE, error);

	if (!output || !pp_live_capture_start(capture, &own->request, error) ||
	    !pp_output_publish(output, error))
		return false;

	g_autofree char *whom = capture->peer->who.pid
					? g_strdup_printf("process %d", capture->peer->who.pid)
					: g_strdup(capture->peer->path);

	if (own->duration_ns)
		pp_say("capturing %s for %s; Ctrl-C stops sooner", whom,
		       pp_format_duration(own->duration_ns).text);
	else
		pp_say("capturing %s until Ctrl-C", whom);
	return pp_live_capture_copy(capture, own->duration_ns, output->fd, path, error);
}

static const char *why_it_ended(const struct pp_image *image)
{
	switch (image ? image->ending : PP_ENDING_PIECE) {
	case PP_ENDING_EXIT:
		return "the process exited";
	case PP_ENDING_EXEC:
		return "the process called exec";
	case PP_ENDING_NONE:
		return "the process died, or left without finishing the capture";
	default:
		return "the process ended the capture";
	}
}

/* The process may be in a container, where its paths mean other files than they do here. */
static void keep_binaries(const struct pp_recording *recording, const struct pp_peer *peer)
{
	g_autofree char *root =
		peer->who.pid ? g_strdup_printf("/proc/%d/root", peer->who.pid) : NULL;
	g_autoptr(GError) error = NULL;

	if (!pp_keep_binaries(recording, root, &error))
		pp_say("%s", error->message);
}

/* Read the file back, so that what is said of it is what later commands will find. */
static int summarize(const struct pp_live_capture *capture, const char *path)
{
	bool is_file = !g_str_equal(path, "-") && g_file_test(path, G_FILE_TEST_IS_REGULAR);
	g_autoptr(GError) error = NULL;
	g_autoptr(pp_recording) recording =
		is_file ? pp_recording_load((const char *[]){ path, NULL },
					    &(struct pp_load_options){ 0 }, &error)
			: NULL;
	const struct pp_image *image =
		recording && recording->images->len > 0 ? recording->images->pdata[0] : NULL;
	g_autofree char *word = pp_arguments_join((struct pp_bytes){ path, strlen(path) + 1 });

	if (capture->ending == PP_CAPTURE_ENDED)
		pp_say("%s after %s", why_it_ended(image),
		       pp_format_duration(capture->elapsed_ns).text);
	if (capture->ending == PP_CAPTURE_ABANDONED)
		pp_say("the process did not finish the capture; it may lack its last samples and "
		       "the names of JIT code");
	if (error)
		return pp_fail(error);
	if (!image) {
		pp_say("wrote %s", pp_format_size(capture->bytes).text);
		return PP_EXIT_OK;
	}
	keep_binaries(recording, capture->peer);
	if (image->counters[PP_COUNT_LOST_SAMPLES])
		pp_say("lost %s; a larger --buffer-mb or a lower -F may help",
		       pp_plural(image->counters[PP_COUNT_LOST_SAMPLES], "sample", "samples").text);
	pp_say("wrote %s in %s, %s; to see them: preprof report %s",
	       pp_plural(image->samples->len, "sample", "samples").text,
	       pp_format_duration(capture->elapsed_ns).text, pp_format_size(capture->bytes).text,
	       word);
	return PP_EXIT_OK;
}

static int run(int argc, char **argv)
{
	g_auto(collect_options) own = { 0 };
	g_autoptr(GError) error = NULL;

	if (!parse(&own, argc, argv))
		return PP_EXIT_USAGE;

	g_autoptr(pp_peer) peer =
		own.socket ? pp_peer_connect(own.socket, 0, &error)
			   : pp_socket_connect_process(own.pid, own.socket_folder, &error);

	if (!peer)
		return pp_fail(error);
	if (pp_socket_is_dotnet(peer->path) && (own.rate_text || own.mode_text))
		pp_say("-F and --mode have no effect: this process has no preprof in it, and "
		       ".NET's own sampler takes wall time at about 1000 Hz");

	g_autofree char *path = output_path(own.output, peer);
	struct pp_live_capture capture = { .peer = peer };

	signal(SIGXFSZ, SIG_IGN);
	return save(&capture, &own, path, &error) ? summarize(&capture, path) : pp_fail(error);
}

const struct pp_command pp_command_collect = {
	.name = "collect",
	.arguments = "-p PID|--socket PATH -o PATH",
	.summary = "Capture a running process that has preprof in it, or a .NET process",
	.examples = "  preprof collect -p 4242 -d 30s -o slow.preprof\n"
		    "  preprof collect -p 4242 --mode wall -F 99 -o stuck.preprof\n"
		    "  preprof collect -p $(pidof dotnet) -d 10s -o app.nettrace\n",
	.run = run,
};
