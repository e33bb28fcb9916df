/* `preprof record`: run a program under the library, wait for it, and say what was written. */
#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analyze/base/file_calls.h"
#include "analyze/input/inputs.h"
#include "analyze/store/follow.h"
#include "cli/commands/commands.h"
#include "cli/launch/broker.h"
#include "cli/launch/child.h"
#include "cli/launch/library.h"
#include "cli/launch/preloadable.h"
#include "cli/launch/record_options.h"
#include "cli/launch/record_summary.h"
#include "cli/live/sockets.h"
#include "format/files/origin.h"
#include "format/files/run_names.h"

static const struct {
	const char *cause, *remedy;
	bool is_noisy; /* its loader would complain of the library on stderr */
} obstacles[] = {
	[PP_OBSTACLE_STATIC] = { "is statically linked, so no loader reads LD_PRELOAD",
				 "link it dynamically", false },
	[PP_OBSTACLE_SETUID] = { "is setuid, so the loader ignores LD_PRELOAD",
				 "run it as its owner, or run a copy", false },
	[PP_OBSTACLE_SETGID] = { "is setgid, so the loader ignores LD_PRELOAD",
				 "run it in its group, or run a copy", false },
	[PP_OBSTACLE_CAPABILITIES] = { "has file capabilities, so the loader ignores LD_PRELOAD",
				       "run it as root, or run a copy", false },
	[PP_OBSTACLE_32_BIT] = { "is a 32-bit program, and libpreprof.so is 64-bit",
				 "build it for x86-64", true },
	[PP_OBSTACLE_MUSL] = { "uses musl, and libpreprof.so needs glibc", "build it against glibc",
			       false },
};

static enum pp_obstacle warn_of_obstacle(const char *program)
{
	g_autofree char *interpreter = NULL;
	enum pp_obstacle obstacle = pp_obstacle_of(program, &interpreter);

	if (obstacle != PP_OBSTACLE_NONE)
		pp_say("%s runs unprofiled: %s%s %s; %s", program,
		       interpreter ? "its interpreter " : "it", interpreter ?: "",
		       obstacles[obstacle].cause, obstacles[obstacle].remedy);
	return obstacle;
}

static void set_origin(void)
{
	struct statx status = { 0 };

	statx(AT_FDCWD, "/", 0, PP_FILE_PLACE_MASK, &status);
	struct pp_file_place root = pp_file_place_of(&status);
	g_autofree char *text =
		g_strdup_printf(PP_ORIGIN_FORMAT, (unsigned long)g_get_real_time() * 1000,
				root.device, root.inode, root.mount);

	g_setenv(PP_ORIGIN_VARIABLE, text, TRUE);
}

/* Make the run's folder and tell the library of it. Returns NULL after saying why not. */
static char *begin_run(void)
{
	const char *named = g_getenv("PREPROF_OUTPUT");
	char output[PATH_MAX], name[PP_RUN_NAME_SIZE];

	if (!named || !*named)
		named = PP_DEFAULT_INPUT;
	int failure = (int)-pp_run_make(&pp_tool_file_calls, named,
					g_get_real_time() / G_USEC_PER_SEC, getpid(), name);

	if (failure || !realpath(named, output)) {
		pp_say("cannot write to %s: %s; the program runs unprofiled (-o names another "
		       "folder)",
		       named, pp_file_error_text(failure ?: errno));
		return NULL;
	}
	char *run = g_strconcat(output, "/", name, NULL);

	g_setenv("PREPROF_OUTPUT", output, TRUE);
	g_setenv("PREPROF_RUN", run, TRUE);
	set_origin();
	return run;
}

/* The short way to name `path` from here. */
static const char *shortened(const char *path)
{
	char here[PATH_MAX];

	if (getcwd(here, sizeof(here)) && g_str_has_prefix(path, here) && path[strlen(here)] == '/')
		return path + strlen(here) + 1;
	return path;
}

struct followed_run {
	const char *run;
	struct pp_broker *broker;
	struct pp_follower *follower;
};

static void follow(void *context)
{
	struct followed_run *followed = context;

	pp_broker_serve(followed->broker);
	followed->follower = pp_follower_start(followed->run);
}

static int run_record(G_GNUC_UNUSED int argc, char **argv)
{
	char **program = pp_record_options_apply(&pp_command_record, argv);
	g_autoptr(GError) error = NULL;
	struct pp_child child;

	if (!program)
		return PP_EXIT_USAGE;
	enum pp_obstacle obstacle = warn_of_obstacle(program[0]);
	g_autofree char *run = obstacles[obstacle].is_noisy ? NULL : begin_run();

	if (!run)
		return pp_child_become(program);
	if (!pp_library_preload(&error)) {
		rmdir(run);
		pp_say("%s", error->message);
		return PP_EXIT_CANNOT_START;
	}
	struct followed_run followed = { .run = run, .broker = pp_broker_create(run) };
	int failure = pp_child_run(program, pp_broker_descriptor(followed.broker), follow,
				   &followed, &child);

	pp_broker_destroy(followed.broker);
	pp_follower_stop(followed.follower);
	if (!failure && WIFSIGNALED(child.status)) {
		pp_sockets_clear_after(child.pid, g_getenv("PREPROF_SOCKET_DIR"));
		pp_sockets_clear_after(child.pid, run);
	}
	/* rmdir fails if anything was recorded. */
	if (rmdir(run) != 0)
		pp_record_summarize(shortened(run), &child);
	else if (!failure && obstacle == PP_OBSTACLE_NONE)
		pp_say("nothing was recorded: the library did not start in %s, or could not write "
		       "to %s",
		       program[0], shortened(run));
	return failure ?: pp_child_imitate_end(&child);
}

const struct pp_command pp_command_record = {
	.name = "record",
	.arguments = "[--] PROGRAM [ARGUMENT...]",
	.summary = "run a program and profile it, with all of its children",
	.examples = "  preprof record -- ./app --its-option\n"
		    "  preprof record -o build-profile -- make -j8\n"
		    "  preprof record --mode wall -F 99 -- ./server\n",
	.run = run_record,
};
