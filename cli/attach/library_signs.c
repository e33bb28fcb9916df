#include "cli/attach/library_signs.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/attach/process_facts.h"
#include "format/files/origin.h"
#include "format/files/program.h"
#include "outside/proc/files.h"

/* As libpreprof.so and its variants begin. */
#define LIBRARY_STEM "libpreprof"

static bool is_named_as_sampler(pid_t pid, const char *tid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task/%s/comm", pid, tid), *name = NULL;

	return g_file_get_contents(path, &name, NULL, NULL) && g_str_equal(name, "preprof\n");
}

pid_t pp_library_find_sampler(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
	g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);

	for (const char *name; threads && (name = g_dir_read_name(threads));) {
		pid_t tid = (pid_t)strtol(name, NULL, 10);

		if (tid != pid && is_named_as_sampler(pid, name))
			return tid;
	}
	return 0;
}

bool pp_library_sampler_lives(pid_t pid, pid_t sampler)
{
	return tgkill(pid, sampler, 0) == 0 || errno != ESRCH;
}

bool pp_library_sampler_writes(pid_t pid, pid_t sampler)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/fd", pid, sampler);
	g_autoptr(GDir) descriptors = g_dir_open(path, 0, NULL);

	for (const char *name; descriptors && (name = g_dir_read_name(descriptors));) {
		g_autofree char *link = g_build_filename(path, name, NULL);
		g_autofree char *file = g_file_read_link(link, NULL);

		if (file && g_str_has_suffix(file, PP_STREAM_SUFFIX))
			return true;
	}
	return false;
}

/* The library stays out of a Go program that has a loader but needs no library. */
static bool is_go_without_libc(int file, const char *start, size_t size)
{
	static const char note[] = "\4\0\0\0Go\0"; /* the type and owner of its build id */
	Elf64_Ehdr header;
	Elf64_Phdr segment = { 0 };
	Elf64_Dyn entry;

	if (size < sizeof(header) || !memmem(start, size, note, sizeof(note)))
		return false;
	memcpy(&header, start, sizeof(header));
	for (size_t i = 0; segment.p_type != PT_DYNAMIC; i++)
		if (i == header.e_phnum ||
		    pread(file, &segment, sizeof(segment),
			  (off_t)(header.e_phoff + i * sizeof(segment))) != sizeof(segment))
			return false;
	for (size_t at = 0; at < MIN(segment.p_filesz, size); at += sizeof(entry))
		if (pread(file, &entry, sizeof(entry), (off_t)(segment.p_offset + at)) !=
			    sizeof(entry) ||
		    entry.d_tag == DT_NEEDED)
			return false;
	return true;
}

static enum pp_obstacle linking_obstacle(pid_t pid)
{
	g_autofree char *link = g_strdup_printf("/proc/%d/exe", pid);
	g_autofree char *path = g_file_read_link(link, NULL);
	char start[4096]; /* linkers put the name of the loader well within this */
	int file = path ? open(link, O_RDONLY | O_CLOEXEC) : -1;

	if (file < 0)
		return PP_OBSTACLE_NONE;
	ssize_t size = read(file, start, sizeof(start));
	enum pp_obstacle obstacle =
		pp_program_linking_obstacle((struct pp_bytes){ start, MAX(size, 0) }, path);

	if (obstacle == PP_OBSTACLE_NONE && is_go_without_libc(file, start, MAX(size, 0)))
		obstacle = PP_OBSTACLE_STATIC;
	close(file);
	return obstacle;
}

/* The loader then ignores the paths in LD_PRELOAD. */
static bool has_gained_rights(pid_t pid)
{
	return pp_proc_auxv(pid, AT_SECURE) != 0;
}

static bool maps_library(pid_t pid)
{
	g_autofree char *maps = pp_proc_read_of(pid, "maps", NULL);

	return maps && strstr(maps, "/" LIBRARY_STEM);
}

/* A program may write a title over its environment, so the mappings are asked before that is. */
enum pp_library_prospect pp_library_prospect_of(pid_t pid, bool has_exec)
{
	if (linking_obstacle(pid) != PP_OBSTACLE_NONE || has_gained_rights(pid))
		return PP_LIBRARY_ABSENT;
	g_autofree char *run = pp_process_variable(pid, "PREPROF_RUN");
	g_autofree char *preload = pp_process_variable(pid, "LD_PRELOAD");

	if (g_strcmp0(run, PP_NO_RUN) == 0)
		return PP_LIBRARY_ABSENT;
	if (maps_library(pid))
		return PP_LIBRARY_LOADED;
	return has_exec && preload && strstr(preload, LIBRARY_STEM) ? PP_LIBRARY_EXPECTED
								    : PP_LIBRARY_ABSENT;
}
