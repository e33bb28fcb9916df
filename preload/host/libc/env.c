#include "preload/host/libc/env.h"

#include <string.h>
#include <unistd.h>

#include "format/text.h"
#include "preload/host/libc/arena.h"
#include "preload/signal_safe/state/process.h"

enum { SPARE_ENTRIES = 32 };

static char **own_environ;
static size_t own_capacity;

const char *pp_env_value(const char *entry, const char *name)
{
	const char *rest = pp_after(entry, name);

	return rest && *rest == '=' ? rest + 1 : NULL;
}

static size_t index_of(const char *name)
{
	size_t index = 0;

	while (environ && environ[index] && !pp_env_value(environ[index], name))
		index++;
	return index;
}

const char *pp_env_get(const char *name)
{
	const char *entry = environ ? environ[index_of(name)] : NULL;

	return entry ? pp_env_value(entry, name) : NULL;
}

/*
 * Move to an array of our own, with room to grow. The kernel's is never shortened or lengthened,
 * since programs look for the auxiliary vector after its end.
 */
static bool own_array(void)
{
	size_t count = 0;

	while (environ && environ[count])
		count++;
	if (environ == own_environ && count < own_capacity)
		return true;
	/* The NULL, and two more zeros: an empty auxiliary vector. */
	char **grown = pp_arena_allocate((count + SPARE_ENTRIES + 3) * sizeof(*grown));

	if (!grown)
		return false;
	for (size_t i = 0; i < count; i++)
		grown[i] = environ[i];
	own_capacity = count + SPARE_ENTRIES;
	environ = own_environ = grown;
	return true;
}

bool pp_env_set(const char *name, const char *value)
{
	size_t size = strlen(name) + strlen(value) + 2, index = index_of(name);
	char *entry = pp_arena_allocate(size);

	if (!entry)
		return false;
	pp_format(entry, size, "%s=%s", name, value);
	if (!environ || !environ[index]) {
		if (!own_array())
			return false;
		environ[index + 1] = NULL;
	}
	environ[index] = entry;
	return true;
}

void pp_env_unset(const char *name)
{
	if (!pp_env_get(name) || !own_array())
		return;
	for (char **entry = environ + index_of(name); *entry; entry++)
		entry[0] = entry[1];
}

/* perf sets this variable for each command that it starts. */
bool pp_env_is_only_for_perf(void)
{
	return pp_process.settings.paused && pp_env_get("PERF_BUILDID_DIR");
}
