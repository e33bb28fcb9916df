#include "cli/launch/record_options.h"

#include <string.h>

#include "cli/environment/options.h"

/* Those that say what is recorded have no variable. */
static const struct pp_recording_option options[] = {
	{ NULL, "pid", 'p', "PID[,PID...]", "Record running processes and their descendants" },
	{ NULL, "duration", 'd', "DURATION",
	  "With -p or --outside: stop after this long, as in 30s" },
	{ NULL, "outside", 0, NULL, "Sample from outside alone; put nothing into the program" },
#include "cli/environment/options.def"
};
enum { PID_OPTION, DURATION_OPTION, OUTSIDE_OPTION, OPTIONS = G_N_ELEMENTS(options) };

/* The settings that mean something where preprof does not start the library. */
static const char *const outside_variables[] = {
	"PREPROF_OUTPUT", "PREPROF_RATE",     "PREPROF_MODE",	    "PREPROF_ENGINE",
	"PREPROF_UNWIND", "PREPROF_RUNTIMES", "PREPROF_SOCKET_DIR", NULL,
};

static const struct pp_recording_option *find_with_value(const char *word)
{
	for (const struct pp_recording_option *option = options; option < options + OPTIONS;
	     option++)
		if (option->value && (word[1] == '-' ? g_str_equal(word + 2, option->name)
						     : word[1] == option->letter))
			return option;
	return NULL;
}

/*
 * Copy our own words, each option with its value as --name=value, and return the program's. GLib
 * must not see those, and does not know the form -F99.
 */
static char **divide(char **argv, GPtrArray *own)
{
	g_ptr_array_add(own, g_strdup(*argv++));
	while (*argv && (*argv)[0] == '-' && (*argv)[1]) {
		const char *word = *argv++;
		const struct pp_recording_option *option = find_with_value(word);
		bool is_joined = word[1] != '-' && word[2];

		if (g_str_equal(word, "--"))
			break;
		if (option && (is_joined || *argv))
			g_ptr_array_add(own, g_strdup_printf("--%s=%s", option->name,
							     is_joined ? word + 2 : *argv++));
		else
			g_ptr_array_add(own, g_strdup(word));
	}
	return argv;
}

/* GLib would read --paused=0 as --paused. */
static bool check_switches(char *const *words)
{
	for (; *words; words++) {
		for (size_t i = 0; i < OPTIONS; i++) {
			g_autofree char *start = g_strdup_printf("--%s=", options[i].name);

			if (!options[i].value && g_str_has_prefix(*words, start)) {
				pp_fail_usage("--%s takes no value", options[i].name);
				return false;
			}
		}
	}
	return true;
}

static bool preloads(const struct pp_record_request *request)
{
	return !request->pid_lists && !request->is_outside;
}

static bool is_heeded(const struct pp_record_request *request, const char *variable)
{
	/* A capture through a socket is one file. */
	bool is_of_pieces =
		g_str_equal(variable, "PREPROF_ROTATE") || g_str_equal(variable, "PREPROF_KEEP");

	return preloads(request) || g_strv_contains(outside_variables, variable) ||
	       (is_of_pieces && request->is_outside);
}

static bool apply(struct pp_record_request *request, const struct pp_recording_option *option,
		  const char *value)
{
	const char *expected;
	g_autofree char *whole = pp_recording_option_value(option, value, &expected);

	if (!whole) {
		pp_fail_usage("--%s is '%s'; it must be %s", option->name, value, expected);
		return false;
	}
	if (!is_heeded(request, option->variable)) {
		pp_fail_usage("--%s needs the library from the program's start, so it cannot go "
			      "with %s",
			      option->name, request->pid_lists ? "-p" : "--outside");
		return false;
	}
	if (preloads(request))
		g_setenv(option->variable, whole, TRUE);
	g_hash_table_insert(request->values, (char *)option->variable, g_steal_pointer(&whole));
	return true;
}

static bool read_settings(struct pp_record_request *request)
{
	request->settings = pp_settings_default();
	for (const struct pp_setting *each = pp_settings_table; each->variable; each++) {
		const char *value = g_hash_table_lookup(request->values, each->variable)
					    ?: g_getenv(each->variable);

		if (!value || !is_heeded(request, each->variable))
			continue;
		char *kept = g_strdup(value);
		const char *expected = pp_settings_set(&request->settings, each->variable, kept);

		g_hash_table_insert(request->values, (char *)each->variable, kept);
		request->has_bad_variable |= expected != NULL;
		if (expected && !preloads(request)) {
			pp_fail_usage("%s is '%s'; it must be %s", each->variable, kept, expected);
			return false;
		}
	}
	return true;
}

static bool check_subject(struct pp_record_request *request, const char *duration)
{
	if (request->pid_lists && request->program)
		pp_fail_usage("-p records running processes, so it takes no program, but got '%s'",
			      request->program[0]);
	else if (!request->pid_lists && !request->program)
		pp_fail_usage(
			"name a program, as in `preprof record -- ./app`, or a process with -p");
	else if (duration && preloads(request))
		pp_fail_usage("-d goes with -p or --outside; the library records until the program "
			      "ends");
	else if (duration &&
		 (!pp_settings_duration(duration, &request->duration_ns) || !request->duration_ns))
		pp_fail_usage("-d is '%s'; it must be a duration such as 500ms, 30s or 2m",
			      duration);
	else
		return true;
	return false;
}

void pp_record_request_clear(struct pp_record_request *request)
{
	g_clear_pointer(&request->pid_lists, g_strfreev);
	g_clear_pointer(&request->values, g_hash_table_unref);
}

bool pp_record_options_apply(const struct pp_command *command, char **argv,
			     struct pp_record_request *request_ret)
{
	g_autoptr(GPtrArray) own = g_ptr_array_new_with_free_func(g_free);
	char **program = divide(argv, own);
	GOptionEntry entries[OPTIONS + 1] = { 0 };
	gboolean switches[OPTIONS] = { 0 };
	char *values[OPTIONS] = { 0 };

	*request_ret = (struct pp_record_request){
		.program = *program ? program : NULL,
		.values = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
	};
	for (size_t i = 0; i < OPTIONS; i++)
		entries[i] = (GOptionEntry){
			.long_name = options[i].name,
			.short_name = options[i].letter,
			.arg = options[i].value ? G_OPTION_ARG_FILENAME : G_OPTION_ARG_NONE,
			.arg_data = options[i].value ? (void *)&values[i] : &switches[i],
			.description = options[i].help,
			.arg_description = options[i].value,
		};
	entries[PID_OPTION].arg = G_OPTION_ARG_FILENAME_ARRAY;
	entries[PID_OPTION].arg_data = &request_ret->pid_lists;

	g_autoptr(GOptionContext) context = pp_command_options(command, entries);
	int count = (int)own->len;

	g_ptr_array_add(own, NULL);

	/* The parser takes words out of the list, and `own` must still free them. */
	g_autofree char **words = g_memdup2(own->pdata, own->len * sizeof(char *));
	bool is_good = check_switches(words) && pp_command_parse(context, &count, &words);

	request_ret->is_outside = switches[OUTSIDE_OPTION];
	for (size_t i = 0; is_good && i < OPTIONS; i++)
		if (options[i].variable && (values[i] || switches[i]))
			is_good = apply(request_ret, &options[i], values[i] ?: "1");
	is_good = is_good && check_subject(request_ret, values[DURATION_OPTION]) &&
		  read_settings(request_ret);
	for (size_t i = 0; i < OPTIONS; i++)
		g_free(values[i]);
	return is_good;
}
