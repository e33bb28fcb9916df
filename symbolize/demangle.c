#include "symbolize/demangle.h"

#include <glib.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty declares its own */
#include <libiberty/demangle.h>

enum {
	/* libiberty refuses longer symbols by default, since it keeps their parse on the stack. */
	SHORT_SYMBOL_BYTES = DEMANGLE_RECURSION_LIMIT / 2,
	MAX_SYMBOL_BYTES = 256 << 10,
	/* Substitutions (back references) let a short symbol expand to gigabytes of text. */
	MAX_EXPANDED_BYTES = 4 << 20,
	MAX_NAME_BYTES = 16 << 10,
	KEPT_END_BYTES = 1 << 10,
};

struct demangling {
	const char *symbol;
	GString *name;
	bool is_done;
	jmp_buf too_long;
};

static void append(const char *text, size_t size, void *context)
{
	struct demangling *job = context;

	if (job->name->len < MAX_EXPANDED_BYTES)
		g_string_append_len(job->name, text, (gssize)size);
}

static void append_or_leave(const char *text, size_t size, void *context)
{
	struct demangling *job = context;

	if (job->name->len >= MAX_EXPANDED_BYTES)
		longjmp(job->too_long, 1);
	append(text, size, context);
}

static void drop_abi_tags(GString *name)
{
	char *out = name->str;

	for (const char *at = name->str, *end; *at;) {
		if (*at == '[' && g_str_has_prefix(at, "[abi:") && (end = strchr(at, ']')))
			at = end + 1;
		else
			*out++ = *at++;
	}
	g_string_truncate(name, out - name->str);
}

/* This demangler allocates nothing, so a jump out of it leaks nothing. */
static bool demangle_cxx(struct demangling *job)
{
	if (setjmp(job->too_long) == 0) {
		if (!cplus_demangle_v3_callback(job->symbol, DMGL_NO_RECURSE_LIMIT, append_or_leave,
						job))
			return false;
	}
	drop_abi_tags(job->name);
	return true;
}

/*
 * In `shop.weigh!(int).weigh(int) const` the template's arguments stay. A function's parameters
 * go, and so do the qualifiers that follow them.
 */
static bool demangle_d(struct demangling *job)
{
	char *text = dlang_demangle(job->symbol, DMGL_NO_OPTS);
	bool is_kept = true;
	int depth = 0;

	if (!text)
		return false;
	for (const char *at = text; *at; at++) {
		if (depth == 0 && *at == '(')
			is_kept = at > text && at[-1] == '!';
		else if (depth == 0 && *at == '.')
			is_kept = true;
		depth += (*at == '(') - (*at == ')');
		if (is_kept)
			append(at, 1, job);
	}
	free(text);
	return true;
}

static void *demangle(void *context)
{
	struct demangling *job = context;

	if (g_str_has_prefix(job->symbol, "_D")) {
		job->is_done = demangle_d(job);
		return NULL;
	}
	/* Rust goes first, since its legacy mangling is valid C++ mangling as well. */
	job->is_done = rust_demangle_callback(job->symbol, DMGL_NO_OPTS, append, job);
	if (!job->is_done) {
		g_string_truncate(job->name, 0);
		job->is_done = demangle_cxx(job);
	}
	return NULL;
}

/*
 * The parser may recurse at every byte. The printer of C++ also takes room for each pair of a
 * template (I) and a reference (R or O).
 */
static size_t stack_bytes_for(const char *symbol)
{
	size_t length = 0, templates = 0, references = 0;

	for (; symbol[length]; length++) {
		templates += symbol[length] == 'I';
		references += symbol[length] == 'R' || symbol[length] == 'O';
	}
	return (4 << 20) + 1024 * length + 64 * templates * references;
}

static void demangle_on_own_stack(struct demangling *job)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	if (pthread_attr_setstacksize(&attributes, stack_bytes_for(job->symbol)) == 0 &&
	    pthread_create(&thread, &attributes, demangle, job) == 0)
		pthread_join(thread, NULL);
	pthread_attr_destroy(&attributes);
}

/* The end has the method's own name, and the hash keeps different functions apart. */
static void shorten(GString *name, const char *symbol)
{
	g_autofree char *gap = g_strdup_printf("...%08x...", g_str_hash(symbol));
	gssize start = MAX_NAME_BYTES - KEPT_END_BYTES;

	g_string_erase(name, start, (gssize)name->len - MAX_NAME_BYTES);
	g_string_overwrite(name, start - strlen(gap), gap);
}

char *pp_demangle(const char *symbol)
{
	struct demangling job = { .symbol = symbol, .name = g_string_new(NULL) };
	size_t length = strlen(symbol);

	if (length <= SHORT_SYMBOL_BYTES)
		demangle(&job);
	else if (length <= MAX_SYMBOL_BYTES)
		demangle_on_own_stack(&job);
	if (job.name->len > MAX_NAME_BYTES)
		shorten(job.name, symbol);
	return g_string_free(job.name, !job.is_done);
}
