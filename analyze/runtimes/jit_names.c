#include "analyze/runtimes/jit_names.h"

#include "analyze/base/java_spelling.h"
#include <stdlib.h>
#include <string.h>

static char *between(const char *start, const char *end)
{
	return g_strndup(start, end - start);
}

static const char *last_part(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

static char as_in_c_sharp(char c)
{
	switch (c) {
	case '[':
		return '<';
	case ']':
		return '>';
	case '/':
		return '+';
	default:
		return c;
	}
}

/* "Outer`1/Inner[System.__Canon,Item[]]" as C# writes it: "Outer+Inner<__Canon,Item[]>". */
static void append_dotnet_type(GString *out, const char *at, const char *end)
{
	static const char shared[] = "System.__Canon";

	while (at < end) {
		const char *array_end = *at == '[' ? at + 1 + strspn(at + 1, ",*") : at;

		if (*at == '[' && *array_end == ']') {
			g_string_append_len(out, at, array_end + 1 - at);
			at = array_end + 1;
		} else if (*at == '`') {
			at += 1 + strspn(at + 1, "0123456789");
		} else if (strncmp(at, shared, strlen(shared)) == 0) {
			at += strlen("System.");
		} else {
			g_string_append_c(out, as_in_c_sharp(*at++));
		}
	}
}

static char *dotnet_method(const char *type, const char *type_end, const char *method,
			   const char *method_end)
{
	GString *out = g_string_new("");

	append_dotnet_type(out, type, type_end);
	g_string_append_c(out, '.');
	return g_string_free(g_string_append_len(out, method, method_end - method), false);
}

/* "instance void [Assembly] Space.Type::Method(int32)[OptimizedTier1]", or "stub Kind<Owner>". */
static void parse_coreclr(const char *spelling, struct pp_jit_name *name)
{
	const char *colons = strstr(spelling, "::");
	const char *close = colons ? g_strrstr_len(spelling, colons - spelling, "] ") : NULL;
	const char *open = close ? memrchr(spelling, '[', close - spelling) : NULL;

	if (!open) {
		name->is_stub = g_str_has_prefix(spelling, "stub");
		return;
	}
	const char *method = colons + 2, *method_end = method + strcspn(method, "([");

	name->unit = between(open + 1, close);
	name->is_stub = g_str_has_prefix(method, "IL_STUB_");
	name->function = name->is_stub ? between(method, method_end)
				       : dotnet_method(close + 2, colons, method, method_end);
}

/* "Space.Type/Nested:Method (int)", perhaps after "(wrapper KIND) ". */
static void parse_mono(const char *spelling, struct pp_jit_name *name)
{
	const char *type = spelling, *wrapper_end = strstr(spelling, ") ");

	if (g_str_has_prefix(spelling, "(wrapper ") && wrapper_end) {
		// These two kinds are the only frame that a method of the program has.
		name->is_stub = (!g_str_has_prefix(spelling, "(wrapper managed-to-native)") &&
				 !g_str_has_prefix(spelling, "(wrapper dynamic-method)")) ||
				strstr(spelling, ":__icall_wrapper_");
		type = wrapper_end + 2;
	}
	const char *colon = strchr(type, ':'), *parameters = colon ? strstr(colon, " (") : NULL;

	if (!parameters)
		return;
	g_autofree char *method = dotnet_method(type, colon, colon + 1, parameters);

	name->function = g_strdup_printf("%.*s%s", name->is_stub ? (int)(type - spelling) : 0,
					 spelling, method);
}

static void parse_hotspot(const char *spelling, struct pp_jit_name *name)
{
	// Older recordings do not have the methods that it runs.
	if (g_str_equal(spelling, "Interpreter"))
		name->function = g_strdup("[interpreted Java]");
	// A virtual thread's stack has this frame only while none of its frames are frozen.
	name->is_stub = g_str_equal(spelling, "jdk.internal.vm.Continuation.enterSpecial");
}

/* Where a suffix of `separator` and digits begins in the text before `end`; or NULL. */
static const char *number_before(const char *text, const char *end, char separator)
{
	const char *at = end;

	while (at && at > text && g_ascii_isdigit(at[-1]))
		at--;
	return at != end && at > text && at[-1] == separator ? at - 1 : NULL;
}

/* The space between a function and its script, both of which may have spaces of their own. */
static const char *space_before_script(const char *text, const char *end)
{
	static const char *const starts[] = { " /", " file:", " node:", " [" };
	const char *first = NULL;

	for (size_t i = 0; i < G_N_ELEMENTS(starts); i++) {
		const char *found = g_strstr_len(text, end - text, starts[i]);

		if (found && (!first || found < first) && (found[1] != '[' || end[-1] == ']'))
			first = found;
	}
	return first ? first : memrchr(text, ' ', end - text);
}

/* "RegExp:SOURCE", or from node 24 on "RegExp.> src: 'SOURCE' flags: 'g'". */
static char *regular_expression(const char *spelling)
{
	const char *source = strstr(spelling, " src: '"), *end = g_strrstr(spelling, "' flags: '");

	if (spelling[strlen("RegExp")] == ':' || !source || !end ||
	    end < source + strlen(" src: '"))
		return g_strdup(spelling);
	source += strlen(" src: '");
	return g_strdup_printf("RegExp:%.*s", (int)(end - source), source);
}

/* Past the signs for the tier. An "o" before them stands for on-stack replacement. */
static const char *after_tier(const char *text)
{
	text += text[0] == 'o' && (text[1] == '+' || text[1] == '*');
	return text + strspn(text, "~^+*'");
}

/*
 * "JS:*name /a/script.js:10:15". node 18 gives no column, and a script that came from a snapshot
 * has no line either. "JS:name-3-liftoff" is WebAssembly.
 */
static void parse_node(const char *spelling, struct pp_jit_name *name)
{
	static const char *const stub_kinds[] = { "Builtin", "BytecodeHandler", "Handler", "Stub",
						  NULL };
	const char *colon = strchr(spelling, ':');

	if (g_str_has_prefix(spelling, "RegExp"))
		name->function = regular_expression(spelling);
	if (!colon || name->function)
		return;
	g_autofree char *kind = between(spelling, colon);

	name->is_stub = g_strv_contains(stub_kinds, kind);
	if (name->is_stub)
		return;
	const char *text = after_tier(colon + 1), *end = text + strlen(text);
	const char *last = number_before(text, end, ':'), *line = number_before(text, last, ':');
	const char *line_end = line ? last : end;

	line = line ?: last ?: *text == ' ' ? end : NULL;
	const char *space = line ? space_before_script(text, line) : NULL;

	if (!space) {
		if (g_str_has_suffix(text, "-liftoff") || g_str_has_suffix(text, "-turbofan"))
			end = number_before(text, strrchr(text, '-'), '-') ?: strrchr(text, '-');
		name->function = between(text, end);
		return;
	}
	name->file = between(space + 1, line);
	name->unit = g_strdup(name->file);
	name->line = line < end ? strtoul(line + 1, NULL, 10) : 0;
	name->column = line_end < end ? strtoul(line_end + 1, NULL, 10) : 0;
	name->function = space > text
				 ? between(text, space)
				 : g_strdup_printf("<anonymous> (%s%.*s)", last_part(name->file),
						   (int)(line_end - line), line);
}

/*
 * The end of a file's path, from its top package on: "json/decoder.py". That takes the name of its
 * module. Without it, only a file that every package has gets its folder.
 */
static const char *from_top_package(const char *file, const char *module)
{
	g_autofree char *folders = g_strdelimit(g_strdup(module), ".", '/');
	const char *start = last_part(file);
	bool is_package = g_str_equal(start, "__init__.py");
	g_autofree char *ending =
		g_strconcat("/", folders, is_package ? "/__init__" : "", ".py", NULL);

	if (g_str_has_suffix(file, ending))
		return file + strlen(file) - strlen(ending) + 1;
	if ((is_package || g_str_equal(start, "__main__.py")) && start > file)
		for (start--; start > file && start[-1] != '/';)
			start--;
	return start;
}

static void name_python(const char *function, const char *file, const char *module,
			struct pp_jit_name *name)
{
	name->file = g_strdup(file);
	name->unit = g_strdup(file);
	name->label = g_strdup(from_top_package(file, module));
	// Every file has a "<module>".
	name->function = *function == '<' ? g_strdup_printf("%s (%s)", function, name->label)
					  : g_strdup(function);
}

/* A trampoline's: "py::Class.method:/a/script.py" */
static void parse_cpython(const char *spelling, struct pp_jit_name *name)
{
	const char *text = g_str_has_prefix(spelling, "py::") ? spelling + strlen("py::") : "";
	const char *colon = strchr(text, ':');

	if (!colon)
		return;
	g_autofree char *function = between(text, colon);

	name_python(function, colon + 1, "", name);
}

/* LLVM gives the mangled symbols of C++ and Rust. */
static void parse_symbol(const char *spelling, struct pp_jit_name *name)
{
	if (g_str_has_prefix(spelling, "_Z") || g_str_has_prefix(spelling, "_R"))
		name->function = pp_symbol_frame_name(spelling);
}

/* Fill in what is missing. */
static struct pp_jit_name complete(struct pp_jit_name name, const char *spelling)
{
	if (!name.function || !*name.function) {
		g_free(name.function);
		name.function = g_strdup(*spelling ? spelling : "[unnamed code]");
	}
	name.file = name.file ?: g_strdup("");
	name.unit = name.unit ?: g_strdup("");
	name.label = name.label ?: g_strdup(last_part(name.unit));
	return name;
}

struct pp_jit_name pp_jit_name_parse(enum pp_runtime_id runtime, const char *spelling)
{
	static void (*const parsers[])(const char *, struct pp_jit_name *) = {
		[PP_RUNTIME_CORECLR] = parse_coreclr, [PP_RUNTIME_MONO] = parse_mono,
		[PP_RUNTIME_HOTSPOT] = parse_hotspot, [PP_RUNTIME_NODE] = parse_node,
		[PP_RUNTIME_CPYTHON] = parse_cpython, [PP_RUNTIME_GDB_JIT] = parse_symbol,
		[PP_RUNTIME_OTHER] = parse_symbol,
	};
	struct pp_jit_name name = { 0 };

	if (runtime < G_N_ELEMENTS(parsers) && parsers[runtime])
		parsers[runtime](spelling, &name);
	return complete(name, spelling);
}

static char *text_of(struct pp_bytes bytes)
{
	return g_strndup(bytes.size > 0 ? bytes.data : "", bytes.size);
}

/* The top level of every file has the same name, and so has every closure of PHP or Perl. */
static char *name_in_script(const char *function, const char *file, uint64_t first_line)
{
	if (g_str_has_suffix(function, "{closure}") || g_str_has_suffix(function, "::__ANON__"))
		return first_line ? g_strdup_printf("%s (%s:%" G_GUINT64_FORMAT ")", function,
						    last_part(file), first_line)
				  : g_strdup_printf("%s (%s)", function, last_part(file));
	if (g_str_equal(function, "{main}") || g_str_has_suffix(function, "<main>") ||
	    g_str_has_suffix(function, "<top (required)>"))
		return g_strdup_printf("%s (%s)", function, last_part(file));
	return g_strdup(function);
}

/* As its compiled code is named. */
static struct pp_jit_name name_java(const struct pp_function_record *function, const char *file)
{
	g_autofree char *spelling = pp_java_spelling(function);
	struct pp_jit_name name = pp_jit_name_parse(PP_RUNTIME_HOTSPOT, spelling);

	g_free(name.file);
	name.file = g_strdup(file);
	return name;
}

struct pp_jit_name pp_interpreted_name(const struct pp_function_record *function)
{
	g_autofree char *own = text_of(function->name), *file = text_of(function->file);
	g_autofree char *module = text_of(function->module);
	struct pp_jit_name name = { 0 };

	if (function->runtime == PP_RUNTIME_HOTSPOT)
		return name_java(function, file);
	if (function->runtime == PP_RUNTIME_CPYTHON)
		name_python(own, file, module, &name);
	else
		name = (struct pp_jit_name){ .file = g_strdup(file), .unit = g_strdup(file) };
	name.line = function->first_line;
	if (function->line_format == PP_LINES_IN_FRAMES && !name.function)
		name.function = name_in_script(own, file, function->first_line);
	return complete(name, own);
}

void pp_jit_name_clear(struct pp_jit_name *name)
{
	g_free(name->function);
	g_free(name->file);
	g_free(name->unit);
	g_free(name->label);
}
