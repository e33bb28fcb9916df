#include "analyze/runtimes/generated_names.h"

#include <glib.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* In both patterns, \K marks where the part that is taken out begins. */
static const char run_numbers[] =
	// Java: the class that a lambda gets, with a count until 17, and an address or a hash.
	"\\$\\$Lambda\\K(\\$\\d+)?([./+](0x[[:xdigit:]]+|\\d+))?"
	// Other hidden classes, and those that proxies and reflection make.
	"|\\$[A-Z]+\\K[./+](0x[[:xdigit:]]+|\\d+)(?=\\.)"
	"|\\bjdk\\.proxy\\K\\d+|\\$Proxy\\K\\d+|\\bGenerated\\w+Accessor\\K\\d+"
	"|CGLIB\\$\\$\\K[[:xdigit:]]+"
	// .NET's compiled expressions.
	"|\\blambda_method\\K\\d+";

static const char edit_numbers[] =
	// Scripts: "<anonymous> (a.js:12)", "{closure:a.php:12}", "__ANON__[a.pl:12]".
	"[^:]:\\K\\d+(?=(:\\d+)?[])}])"
	// gcc's "{lambda(int)#2}", which is a plain "{lambda}" where it is inlined.
	"|\\{lambda\\K\\([^#{]*\\)#\\d+(?=})"
	// The rest of C++, and Rust: "{closure#0}", "{impl#3}", clang's "$_0".
	"|#\\K\\d+(?=})|\\$_\\K\\d+"
	// Rust's hash, where a symbol was not demangled.
	"|(::|17)h\\K[[:xdigit:]]{16}\\b"
	// The JVM's languages: "lambda$main$0", "App$1.run", "main$lambda-0".
	"|\\$(lambda-)?\\K\\d+\\b"
	// C#: "<>c__DisplayClass3_0", "<Main>b__0_1", "<Run>d__5", "<Main>g__Local|0_0".
	"|(__DisplayClass|>[a-z]__|>c__|\\|)\\K\\d+(_\\d+)?"
	// Go's "main.run.func2.1", and OpenMP's regions.
	"|\\.(func|gowrap|deferwrap|_omp_fn\\.|omp_outlined\\.+)\\K\\d+(\\.\\d+)*"
	// OCaml's "Shop.fun_161".
	"|\\.fun_\\K\\d+$"
	// What gcc and clang append to nested functions and to the copies that they make.
	"|\\.\\K\\d+$";

static GRegex *compile_once(GRegex **regex, const char *pattern)
{
	if (!*regex)
		*regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
	return *regex;
}

/* A copy of `name` without what `regex` matches. `last_ret` gets the last digits among that. */
static char *take_out(const GRegex *regex, const char *name, uint32_t *last_ret)
{
	g_autoptr(GMatchInfo) match = NULL;
	GString *rest = g_string_new(NULL);
	int done = 0, start, end;

	// Each search is a new one: g_match_info_next would stall at an empty match after \K.
	for (int length = strlen(name), from = 0;
	     g_regex_match_full(regex, name, length, from, 0, &match, NULL); from = end) {
		g_match_info_fetch_pos(match, 0, &start, &end);
		g_clear_pointer(&match, g_match_info_unref);
		g_string_append_len(rest, name + done, start - done);
		done = end;

		int digits = end;

		while (digits > start && g_ascii_isdigit(name[digits - 1]))
			digits--;
		*last_ret = strtoul(name + digits, NULL, 10);
	}
	return g_string_free(g_string_append(rest, name + done), false);
}

/* Most names have no digit, and are spared the search. */
static bool has_digit(const char *name)
{
	return strpbrk(name, "0123456789");
}

char *pp_name_without_run_numbers(const char *name)
{
	static GRegex *regex;
	uint32_t last;

	if (!has_digit(name))
		return NULL;
	g_autofree char *rest = take_out(compile_once(&regex, run_numbers), name, &last);

	return g_str_equal(rest, name) ? NULL : g_steal_pointer(&rest);
}

char *pp_name_stem(const char *name, uint32_t *ordinal_ret)
{
	static GRegex *regex;

	*ordinal_ret = 0;
	return has_digit(name) ? take_out(compile_once(&regex, edit_numbers), name, ordinal_ret)
			       : g_strdup(name);
}
