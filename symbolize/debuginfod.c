/* libdebuginfod is loaded with dlopen: linking it would load some thirty libraries at each run. */
#include "symbolize/debuginfod.h"

#include <dlfcn.h>
#include <glib.h>
#include <unistd.h>

typedef int find_function(void *client, const char *build_id, int size, char **path_ret);

struct pp_debuginfod {
	void *client;
	find_function *find_debuginfo, *find_executable;
	void (*end)(void *client);
};

bool pp_debuginfod_is_wanted(void)
{
	const char *urls = g_getenv("DEBUGINFOD_URLS");

	return urls && *urls;
}

struct pp_debuginfod *pp_debuginfod_create(void)
{
	void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY);

	if (!library)
		return NULL;

	void *(*begin)(void) = dlsym(library, "debuginfod_begin");
	struct pp_debuginfod loaded = {
		.client = begin(),
		.find_debuginfo = dlsym(library, "debuginfod_find_debuginfo"),
		.find_executable = dlsym(library, "debuginfod_find_executable"),
		.end = dlsym(library, "debuginfod_end"),
	};

	return loaded.client ? g_memdup2(&loaded, sizeof(loaded)) : NULL;
}

void pp_debuginfod_destroy(struct pp_debuginfod *debuginfod)
{
	debuginfod->end(debuginfod->client);
	g_free(debuginfod);
}

char *pp_debuginfod_fetch(struct pp_debuginfod *debuginfod, const char *build_id, bool debug_file)
{
	find_function *find = debug_file ? debuginfod->find_debuginfo : debuginfod->find_executable;
	char *path = NULL;
	int fd = find(debuginfod->client, build_id, 0 /* the id is in hex */, &path);

	if (fd < 0)
		return NULL;
	close(fd);
	return path;
}
