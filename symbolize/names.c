#include "symbolize/names.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty declares its own */
#include <libiberty/demangle.h>

/* Substitutions (back references) let a short mangled name expand to gigabytes of text. */
enum { MAX_NAME_BYTES = 16 << 10 };

bool pp_name_is_mangled(const char *symbol)
{
	return g_str_has_prefix(symbol, "_Z") || g_str_has_prefix(symbol, "_R");
}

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
		bool is_number = i > 0 && parts[i][strspn(parts[i], "0123456789")] == '\0';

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

static void drop_abi_tags(GString *name)
{
	const char *tag, *end;

	while ((tag = strstr(name->str, "[abi:")) && (end = strchr(tag, ']')))
		g_string_erase(name, tag - name->str, end + 1 - tag);
}

static void append(const char *text, size_t size, void *context)
{
	GString *name = context;

	if (name->len < MAX_NAME_BYTES)
		g_string_append_len(name, text, (gssize)size);
}

static bool demangle(const char *symbol, GString *name)
{
	/* Rust goes first, since its legacy mangling is valid C++ mangling as well. */
	if (rust_demangle_callback(symbol, DMGL_NO_OPTS, append, name))
		return true;
	g_string_truncate(name, 0);
	return cplus_demangle_v3_callback(symbol, DMGL_NO_OPTS, append, name);
}

char *pp_name_of_symbol(const char *symbol)
{
	/* glibc's prefix for the aliases by which it calls itself. */
	if (g_str_has_prefix(symbol, "__GI_") && symbol[5])
		symbol += 5;

	g_autofree char *bare = g_strndup(symbol, *symbol ? 1 + strcspn(symbol + 1, "@") : 0);

	drop_clone_suffix(bare);
	if (!pp_name_is_mangled(bare))
		return g_steal_pointer(&bare);

	GString *name = g_string_new(NULL);

	if (!demangle(bare, name))
		g_string_assign(name, bare);
	drop_abi_tags(name);
	return g_string_free(name, FALSE);
}
