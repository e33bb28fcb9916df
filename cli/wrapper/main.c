/*
 * preprof-run: turn options into the variables of libpreprof.so, and become the program.
 *
 * It goes wherever the library goes, so it uses libc alone, and nothing newer than glibc 2.17.
 */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/environment/library.h"
#include "cli/environment/options.h"
#include "config.h"
#include "format/files/program.h"

enum { EXIT_USAGE = 2 };

static const struct pp_recording_option options[] = {
#include "cli/environment/options.def"
};

/* What getopt_long returns for an option is its letter, or its index after FIRST_UNLETTERED. */
enum { OPTIONS = sizeof(options) / sizeof(*options), SHOW_VERSION = 256, FIRST_UNLETTERED };

/* Says one line, and exits unless `status` is 0. */
__attribute__((format(printf, 2, 3))) static void say(int status, const char *format, ...)
{
	char text[PP_LIBRARY_ERROR_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	for (char *at = text; *at; at++)
		if (iscntrl((unsigned char)*at))
			*at = '?';
	fprintf(stderr, "preprof-run: %s%s\n", text,
		status == EXIT_USAGE ? " (see `preprof-run --help`)" : "");
	if (status)
		exit(status);
}

static void print_help(void)
{
	puts("Usage:\n"
	     "  preprof-run [OPTION...] [--] PROGRAM [ARGUMENT...]\n\n"
	     "Become a program that profiles itself and all of its children. Nothing is "
	     "printed.\n\n"
	     "Options:\n"
	     "  -h, --help                          Show this\n"
	     "  --version                           Show the version");
	for (const struct pp_recording_option *option = options; option < options + OPTIONS;
	     option++) {
		int width = printf(option->letter ? "  -%c, " : "  ", option->letter);

		width += printf("--%s%s%s", option->name, option->value ? "=" : "",
				option->value ?: "");
		printf("%*s%s\n", 38 - width, "", option->help);
	}
	puts("\nExamples:\n"
	     "  preprof-run -- ./app --its-option\n"
	     "  preprof-run -o /var/lib/app/profiles -F 99 --rotate 5m --keep 12 -- ./server\n"
	     "  mpirun -n 4 preprof-run -o profiles -- ./solver");
}

static int code_of(size_t index)
{
	return options[index].letter ?: FIRST_UNLETTERED + (int)index;
}

static const struct pp_recording_option *option_of(int code)
{
	for (size_t i = 0; i < OPTIONS; i++)
		if (code_of(i) == code)
			return &options[i];
	return NULL;
}

static void apply(const struct pp_recording_option *option, const char *given)
{
	const char *expected;
	char *value = pp_recording_option_value(option, given, &expected);

	if (!value)
		say(EXIT_USAGE, "--%s is '%s'; it must be %s", option->name, given, expected);
	else if (setenv(option->variable, value, 1) != 0)
		say(PP_EXIT_CANNOT_START, "cannot set %s: %m", option->variable);
	free(value);
}

/* Returns the program's words. */
static char **apply_options(int argc, char **argv)
{
	struct option longs[OPTIONS + 3] = { [OPTIONS] = { "help", no_argument, NULL, 'h' },
					     { "version", no_argument, NULL, SHOW_VERSION } };
	char letters[2 * OPTIONS + 4] = "+:h", *end = strchr(letters, '\0');

	for (size_t i = 0; i < OPTIONS; i++) {
		longs[i] = (struct option){ options[i].name, !!options[i].value, NULL, code_of(i) };
		if (options[i].letter)
			end += sprintf(end, "%c%s", options[i].letter, options[i].value ? ":" : "");
	}
	for (;;) {
		const char *word = argv[optind];
		int code = getopt_long(argc, argv, letters, longs, NULL);

		if (code == -1)
			return argv + optind;
		if (code == 'h')
			print_help();
		else if (code == SHOW_VERSION)
			puts(PACKAGE_STRING);
		if (code == 'h' || code == SHOW_VERSION)
			exit(EXIT_SUCCESS);
		if (option_of(code))
			apply(option_of(code), optarg ?: "1");
		else if (code == ':')
			say(EXIT_USAGE, "missing argument for %s", word);
		else if (option_of(optopt))
			say(EXIT_USAGE, "--%s takes no value", option_of(optopt)->name);
		else
			say(EXIT_USAGE, "unknown option %s", word);
	}
}

/* The file that execvp will take. */
static bool find_program(const char *name, char path_ret[PATH_MAX])
{
	const char *folder = strchr(name, '/') ? "" : getenv("PATH") ?: "/bin:/usr/bin";

	for (;; folder++) {
		int size = (int)strcspn(folder, ":");

		if (snprintf(path_ret, PATH_MAX, "%.*s%s%s", size, folder, size ? "/" : "", name) <
			    PATH_MAX &&
		    access(path_ret, X_OK) == 0)
			return true;
		folder += size;
		if (!*folder)
			return false;
	}
}

/* In such a program the library stays idle and silent. */
static bool uses_musl(const char *name)
{
	char path[PATH_MAX], start[4096];
	int file = find_program(name, path) ? open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY) : -1;

	if (file < 0)
		return false;
	ssize_t size = pread(file, start, sizeof(start), 0);

	close(file);
	return size > 0 && pp_program_linking_obstacle((struct pp_bytes){ start, size }, path) ==
				   PP_OBSTACLE_MUSL;
}

int main(int argc, char **argv)
{
	char **words = apply_options(argc, argv), error[PP_LIBRARY_ERROR_SIZE];

	if (!words[0]) {
		say(EXIT_USAGE, "name a program, as in `preprof-run -- ./app`");
		return EXIT_USAGE;
	}
	if (uses_musl(words[0]))
		say(0,
		    "%s runs unprofiled: it uses musl, and libpreprof.so needs glibc; "
		    "use `preprof record`",
		    words[0]);
	if (!pp_library_preload(error))
		say(PP_EXIT_CANNOT_START, "%s", error);
	/* This is a new run, even inside another. */
	unsetenv("PREPROF_RUN");
	execvp(words[0], words);
	say(errno == ENOENT ? PP_EXIT_NOT_FOUND : PP_EXIT_CANNOT_RUN, "cannot run %s: %m",
	    words[0]);
}
