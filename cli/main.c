/* `preprof`: finds the command and runs it. */
#include <errno.h>
#include <locale.h>
#include <stdio.h>

#include "cli/commands/commands.h"
#include "config.h"

static const struct pp_command *const commands[] = {
#define PP_COMMAND(name) &pp_command_##name,
#include "cli/commands/commands.def"
#undef PP_COMMAND
};

static void print_help(FILE *out)
{
	fputs("Usage:\n  preprof COMMAND [OPTION...]\n\n"
	      "A sampling profiler for unmodified programs, which needs no special rights.\n\n"
	      "Commands:\n",
	      out);
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		fprintf(out, "  %-9s%c%s\n", commands[i]->name,
			g_ascii_toupper(commands[i]->summary[0]), commands[i]->summary + 1);
	fputs("\nExamples:\n"
	      "  preprof record -- ./app      profile ./app into preprof.data\n"
	      "  preprof report               see where its time went\n"
	      "  preprof export -o app.html   make a page with a flame graph\n\n"
	      "`preprof COMMAND --help` describes a command; `preprof --version` gives the "
	      "version.\n",
	      out);
}

static int run_command(int argc, char **argv)
{
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		if (g_str_equal(argv[0], commands[i]->name))
			return commands[i]->run(argc, argv);
	g_autofree char *program = g_find_program_in_path(argv[0]);

	if (program)
		return pp_fail_usage("'%s' is not a command; `preprof record -- %s` profiles it",
				     argv[0], argv[0]);
	return pp_fail_usage("'%s' is not a command", argv[0]);
}

static int dispatch(int argc, char **argv)
{
	if (argc == 0) {
		print_help(stderr);
		return PP_EXIT_USAGE;
	}
	if (g_strv_contains((const char *[]){ "--version", "-V", "version", NULL }, argv[0])) {
		puts(PACKAGE_STRING);
		return PP_EXIT_OK;
	}
	if (!g_strv_contains((const char *[]){ "--help", "-h", "help", NULL }, argv[0]))
		return run_command(argc, argv);
	if (argc > 1)
		return run_command(2, (char *[]){ argv[1], "--help", NULL });
	print_help(stdout);
	return PP_EXIT_OK;
}

int main(int argc, char **argv)
{
	/* Text is UTF-8 and numbers have a point, whatever the user's locale. */
	setlocale(LC_CTYPE, "C.UTF-8");
	int status = dispatch(MAX(argc, 1) - 1, argv + 1);

	if (fflush(stdout) != 0 || ferror(stdout)) {
		pp_say("cannot write to stdout: %s", g_strerror(errno));
		return status ?: PP_EXIT_FAILED;
	}
	return status;
}
