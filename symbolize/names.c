#include "symbolize/names.h"

#include <glib.h>
#include <string.h>

#include "symbolize/demangle.h"

#define DIGITS "0123456789"

/*
 * Whether `text` consists of the suffixes that compilers give to clones and parts of a function,
 * such as `.isra.0.cold`. A number alone is not one: Go's `main.run.1` is a function of its own.
 */
static bool is_clone_suffix(const char *text)
{
	static const char *const words[] = { "cold",	 "part",  "isra",	"constprop",
					     "lto_priv", "llvm",  "localalias", "specialized",
					     "__uniq",	 "clone", "__part",	NULL };
	g_auto(GStrv) parts = g_strsplit(text + 1, ".", -1);

	for (size_t i = 0; parts[i]; i++) {
		bool is_number = i > 0 && parts[i][strspn(parts[i], DIGITS)] == '\0';

		if (!is_number && !g_strv_contains(words, parts[i]))
			return false;
	}
	return parts[0] != NULL;
}

static void drop_clone_suffix(char *symbol)
{
	/* Real suffixes fit in the last 160 bytes. The limit bounds the time for a long name. */
	size_t length = strlen(symbol), from = length > 160 ? length - 160 : 1;

	for (size_t i = from; i < length; i++) {
		if (symbol[i] == '.' && is_clone_suffix(symbol + i)) {
			symbol[i] = '\0';
			return;
		}
	}
}

/* Where the suffix of an outlined parallel region starts, as gcc and clang write it; or the end. */
static char *find_region_suffix(char *symbol)
{
	static const char *const marks[] = { "._omp_fn.", "._omp_cpyfn.", "._loopfn.",
					     ".omp_outlined" };
	char *dot = symbol;

	for (; *(dot = strchrnul(dot, '.')); dot++)
		for (size_t i = 0; i < G_N_ELEMENTS(marks); i++)
			if (g_str_has_prefix(dot, marks[i]))
				return dot;
	return dot;
}

/* Drop `separator` and the number after it from the end of `name`, if they are there. */
static void drop_number(GString *name, const char *separator)
{
	size_t end = name->len, size = strlen(separator);

	while (end > 0 && g_ascii_isdigit(name->str[end - 1]))
		end--;
	if (end < name->len && end > size && !strncmp(name->str + end - size, separator, size))
		g_string_truncate(name, end - size);
}

static bool is_for_libiberty(const char *symbol)
{
	return g_str_has_prefix(symbol, "_Z") || g_str_has_prefix(symbol, "_R") ||
	       (g_str_has_prefix(symbol, "_D") && g_ascii_isdigit(symbol[2])) ||
	       !strcmp(symbol, "_Dmain");
}

static bool is_gfortran(const char *symbol)
{
	return g_str_has_prefix(symbol, "__") && g_ascii_islower(symbol[2]) &&
	       strstr(symbol, "_MOD_");
}

/* `__ocean_MOD_step` is `ocean::step`, as in gdb. */
static char *decode_gfortran(const char *symbol)
{
	GString *name = g_string_new(symbol + 2);

	g_string_replace(name, "_MOD_", "::", 1);
	return g_string_free(name, FALSE);
}

static bool is_flang(const char *symbol)
{
	return g_str_has_prefix(symbol, "_Q") && symbol[2] && strchr("MFP", symbol[2]) &&
	       g_ascii_islower(symbol[3]);
}

/* A capital starts each part: M a module, S a submodule, F a host procedure, P the procedure. */
static char *decode_flang(const char *symbol)
{
	GString *name = g_string_new(NULL);

	for (const char *at = symbol + 3; *at; at++) {
		if (!g_ascii_isupper(*at))
			g_string_append_c(name, *at);
		else if (strchr("SFP", *at))
			g_string_append(name, *at == 'S' ? "." : "::");
		else
			return g_string_free(name, TRUE);
	}
	return g_string_free(name, FALSE);
}

static bool is_ocaml(const char *symbol)
{
	return g_str_has_prefix(symbol, "caml") && g_ascii_isupper(symbol[4]) &&
	       (strstr(symbol, "__") || strchr(symbol, '.'));
}

/*
 * `camlStdlib__List__map_236`, or from OCaml 5.1 `camlStdlib__List.map_236`, is `Stdlib.List.map`.
 * The number changes with any edit, so it stays only where it is all that names a function.
 * Modules start with a capital, and `$2b` is a byte in hexadecimal.
 */
static char *decode_ocaml(const char *symbol)
{
	GString *name = g_string_new(NULL);
	size_t part = 0;

	for (const char *at = symbol + strlen("caml"); *at; at++) {
		bool is_old_dot = at[0] == '_' && at[1] == '_';

		if (g_ascii_isupper(name->str[part]) && (*at == '.' || is_old_dot)) {
			part = g_string_append_c(name, '.')->len;
			at += is_old_dot;
		} else if (*at == '$' && g_ascii_isxdigit(at[1]) && g_ascii_isxdigit(at[2])) {
			g_string_append_c(name, (char)(g_ascii_xdigit_value(at[1]) << 4 |
						       g_ascii_xdigit_value(at[2])));
			at += 2;
		} else {
			g_string_append_c(name, *at);
		}
	}
	const char *own = name->str + part;

	if (!g_str_has_prefix(own, "fun_") || own[4 + strspn(own + 4, DIGITS)])
		drop_number(name, "_");
	return g_string_free(name, FALSE);
}

static void append_ada_part(GString *name, const char *part)
{
	static const char *const operators[][2] = {
		{ "Oabs", "abs" },  { "Oand", "and" },	  { "Omod", "mod" },	{ "Onot", "not" },
		{ "Oor", "or" },    { "Orem", "rem" },	  { "Oxor", "xor" },	{ "Oeq", "=" },
		{ "One", "/=" },    { "Olt", "<" },	  { "Ole", "<=" },	{ "Ogt", ">" },
		{ "Oge", ">=" },    { "Oadd", "+" },	  { "Osubtract", "-" }, { "Oconcat", "&" },
		{ "Odivide", "/" }, { "Omultiply", "*" }, { "Oexpon", "**" },
	};
	size_t length = strlen(part);

	for (size_t i = 0; i < G_N_ELEMENTS(operators); i++) {
		if (!strcmp(part, operators[i][0])) {
			g_string_append_printf(name, "\"%s\"", operators[i][1]);
			return;
		}
	}
	/* A task's name is followed by TK, and that of its body by TKB. */
	length -= g_str_has_suffix(part, "TKB") ? 3 : g_str_has_suffix(part, "TK") ? 2 : 0;
	g_string_append_len(name, part, (gssize)length);
}

/*
 * GNAT writes names in lower case, with `__` for each dot. At the end may come X with the letters b
 * and n, for an entity in a package's body, and numbers for overloaded and nested subprograms.
 * libiberty's ada_demangle gives up on all that the compiler itself has made.
 */
static char *decode_ada(const char *symbol)
{
	symbol += g_str_has_prefix(symbol, "_ada_") ? strlen("_ada_") : 0;
	if (!g_ascii_islower(*symbol))
		return NULL;

	GString *name = g_string_new(symbol);

	drop_number(name, ".");

	const char *mark = strrchr(name->str, 'X');

	if (mark && !mark[1 + strspn(mark + 1, "bn")])
		g_string_truncate(name, mark - name->str);
	drop_number(name, "__");

	g_auto(GStrv) parts = g_strsplit(name->str, "__", -1);

	g_string_truncate(name, 0);
	for (size_t i = 0; parts[i]; i++)
		append_ada_part(g_string_append(name, i > 0 ? "." : ""), parts[i]);
	return g_string_free(name, FALSE);
}

/* The source name of a symbol with no suffix, or NULL if it cannot be decoded. */
typedef char *symbol_decoder(const char *symbol);

static symbol_decoder *decoder_of(const char *symbol)
{
	if (is_for_libiberty(symbol))
		return pp_demangle;
	if (is_gfortran(symbol))
		return decode_gfortran;
	if (is_flang(symbol))
		return decode_flang;
	return is_ocaml(symbol) ? decode_ocaml : NULL;
}

bool pp_name_is_mangled(const char *symbol)
{
	return decoder_of(symbol) != NULL;
}

/* `otherwise` is for a symbol that is not mangled, and may be NULL. */
static char *name_of(const char *symbol, symbol_decoder *otherwise)
{
	/* glibc's prefix for the aliases by which it calls itself. */
	if (g_str_has_prefix(symbol, "__GI_") && symbol[5])
		symbol += 5;

	g_autofree char *bare = g_strndup(symbol, *symbol ? 1 + strcspn(symbol + 1, "@") : 0);

	drop_clone_suffix(bare);

	symbol_decoder *decode = decoder_of(bare) ?: otherwise;

	if (!decode)
		return g_steal_pointer(&bare);

	const char *region = find_region_suffix(bare);
	g_autofree char *function = g_strndup(bare, region - bare);
	g_autofree char *name = decode(function);

	return name && *name ? g_strconcat(name, region, NULL) : g_steal_pointer(&bare);
}

char *pp_name_of_symbol(const char *symbol)
{
	return name_of(symbol, NULL);
}

char *pp_name_of_ada_symbol(const char *symbol)
{
	return name_of(symbol, decode_ada);
}

/* The end of the type arguments that start at `open`, or NULL. They may hold tags in quotes. */
static const char *end_of_go_arguments(const char *open)
{
	bool is_quoted = false;
	size_t depth = 0;

	for (const char *at = open; *at; at++) {
		if (is_quoted && at[0] == '\\' && at[1])
			at++;
		else if (*at == '"')
			is_quoted = !is_quoted;
		else if (!is_quoted && *at == '[')
			depth++;
		else if (!is_quoted && *at == ']' && --depth == 0)
			return at;
	}
	return NULL;
}

char *pp_name_of_go_symbol(const char *symbol)
{
	/* In the functions that compare and hash a type, brackets are those of arrays. */
	bool has_arguments =
		!g_str_has_prefix(symbol, "type:") && !g_str_has_prefix(symbol, "type..");
	GString *name = g_string_new(NULL);

	for (const char *at = symbol; *at; at++) {
		const char *end = has_arguments && *at == '[' ? end_of_go_arguments(at) : NULL;

		has_arguments &= end || *at != '[';
		if (end) {
			g_string_append(name, "[...]");
			at = end;
		} else if (strncmp(at, "%2e", 3) == 0) {
			g_string_append_c(name, '.');
			at += 2;
		} else {
			g_string_append_c(name, *at);
		}
	}
	return g_string_free(name, FALSE);
}
