#include "cli/live/sockets.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/control/control.h"
#include "format/settings/settings.h"
#include "outside/proc/files.h"

/* The process id in the name at the end of `path`, if that has the prefix; else 0. */
static pid_t named_pid(const char *path, const char *prefix)
{
	const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
	char *end;

	if (!g_str_has_prefix(name, prefix) || !g_str_has_suffix(name, PP_CONTROL_SUFFIX))
		return 0;

	long pid = strtol(name + strlen(prefix), &end, 10);

	return *end == '-' && pid > 0 && pid <= INT_MAX ? (pid_t)pid : 0;
}

bool pp_socket_is_dotnet(const char *path)
{
	return named_pid(path, PP_CONTROL_DOTNET_PREFIX) != 0;
}

struct socket_search {
	pid_t pid; /* that a name must have, or 0 */
	GPtrArray *paths;
	GHashTable *seen; /* files and namespaces, by inode; abstract sockets, by name */
};

static struct socket_search search_begin(pid_t pid)
{
	return (struct socket_search){ pid, g_ptr_array_new_with_free_func(g_free),
				       g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
							     NULL) };
}

static int compare_kinds(const void *one, const void *other)
{
	return pp_socket_is_dotnet(*(char *const *)one) -
	       pp_socket_is_dotnet(*(char *const *)other);
}

static GPtrArray *search_end(struct socket_search *search)
{
	g_hash_table_unref(search->seen);
	g_ptr_array_sort(search->paths, compare_kinds);
	return search->paths;
}

static bool is_wanted(const struct socket_search *search, const char *path)
{
	pid_t pid = named_pid(path, PP_CONTROL_PREFIX) ?: named_pid(path, PP_CONTROL_DOTNET_PREFIX);

	return pid && (!search->pid || pid == search->pid);
}

static void consider(struct socket_search *search, const char *path)
{
	struct stat status;

	if (!is_wanted(search, path))
		return;

	if (lstat(path, &status) != 0) {
		// One in a folder that is closed to us is kept, so that the user learns why it
		// fails.
		if (errno == EACCES)
			g_ptr_array_add(search->paths, g_strdup(path));
		return;
	}
	if (!S_ISSOCK(status.st_mode))
		return;
	if (g_hash_table_add(search->seen,
			     g_strdup_printf("%lu:%lu", status.st_dev, status.st_ino)))
		g_ptr_array_add(search->paths, g_strdup(path));
}

/* The kernel lists each network namespace's sockets, by the addresses they were bound to. */
static GPtrArray *list_bound(pid_t pid)
{
	GPtrArray *addresses = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *table = pp_proc_read_of(pid, "net/unix", NULL);

	for (char *rest = table, *line; (line = strsep(&rest, "\n"));) {
		const char *address = strpbrk(line, "/@");

		if (address && address > line && address[-1] == ' ')
			g_ptr_array_add(addresses, g_strdup(address));
	}
	return addresses;
}

/* `space` is the path of its network namespace, or empty for ours. */
static void consider_abstract(struct socket_search *search, const char *space, const char *address)
{
	if (is_wanted(search, address) && !pp_socket_is_dotnet(address) &&
	    g_hash_table_add(search->seen, g_strconcat(space, address, NULL)))
		g_ptr_array_add(search->paths, g_strconcat(space, address, NULL));
}

/* Those that are named after this folder. */
static void search_abstract(struct socket_search *search, const char *path)
{
	g_autofree char *folder = g_canonicalize_filename(path, NULL);
	g_autofree char *prefix =
		g_strdup_printf("@%.*s/" PP_CONTROL_PREFIX, PP_CONTROL_ABSTRACT_FOLDER_SIZE,
				*path == '/' && !g_str_has_suffix(path, "/") ? path : folder);
	g_autoptr(GPtrArray) addresses = list_bound(PP_PROC_SELF);

	for (size_t i = 0; i < addresses->len; i++)
		if (g_str_has_prefix(addresses->pdata[i], prefix))
			consider_abstract(search, "", addresses->pdata[i]);
}

static void search_folder(struct socket_search *search, const char *path)
{
	g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);

	for (const char *name; folder && (name = g_dir_read_name(folder));) {
		g_autofree char *entry = g_build_filename(path, name, NULL);

		consider(search, entry);
	}
	search_abstract(search, path);
}

/* Returns whether any folder was named. */
static bool search_named_folders(struct socket_search *search, const char *folder)
{
	const char *named[] = { folder, g_getenv("PREPROF_SOCKET_DIR"), g_getenv("TMPDIR") };
	bool has_any = false;

	for (size_t i = 0; i < G_N_ELEMENTS(named); i++) {
		if (named[i] && *named[i]) {
			search_folder(search, named[i]);
			has_any = true;
		}
	}
	return has_any;
}

/* With a path too long for an address, the library binds through a descriptor of the file's. */
static void consider_bound_file(struct socket_search *search, pid_t pid, const char *path)
{
	g_autofree char *root = g_strdup_printf("/proc/%d/root", pid);
	g_autofree char *link = g_path_get_dirname(path);
	g_autofree char *link_inside = g_strconcat(root, link, NULL);
	g_autofree char *target =
		g_str_has_prefix(path, "/proc/") && is_wanted(search, path)
			? g_file_read_link(link_inside, NULL) ?: g_file_read_link(link, NULL)
			: NULL;
	g_autofree char *inside = g_strconcat(root, target ?: path, NULL);

	consider(search, target ?: path);
	consider(search, inside);
}

/* Where another user's process is, we are not told; ours is then the only namespace to try. */
static bool shares_our_network(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/ns/net", pid);
	struct stat its, ours;

	return stat(path, &its) != 0 || stat("/proc/self/ns/net", &ours) != 0 ||
	       its.st_ino == ours.st_ino;
}

char *pp_socket_namespace_of(pid_t pid)
{
	return shares_our_network(pid) ? NULL : g_strdup_printf("/proc/%d/ns/net", pid);
}

static void search_bound(struct socket_search *search, pid_t pid)
{
	g_autofree char *space = pp_socket_namespace_of(pid) ?: g_strdup("");
	g_autoptr(GPtrArray) addresses = list_bound(pid);

	for (size_t i = 0; i < addresses->len; i++) {
		const char *address = addresses->pdata[i];

		if (*address == '@')
			consider_abstract(search, space, address);
		else
			consider_bound_file(search, pid, address);
	}
}

static void search_namespaces(struct socket_search *search)
{
	g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);

	for (const char *name; processes && (name = g_dir_read_name(processes));) {
		g_autofree char *net = g_strdup_printf("/proc/%s/ns/net", name);
		g_autofree char *mounts = g_strdup_printf("/proc/%s/ns/mnt", name);
		struct stat of_net, of_mounts;

		if (g_ascii_isdigit(*name) && stat(net, &of_net) == 0 &&
		    stat(mounts, &of_mounts) == 0 &&
		    g_hash_table_add(search->seen,
				     g_strdup_printf("%lu %lu", of_net.st_ino, of_mounts.st_ino)))
			search_bound(search, atoi(name));
	}
}

GPtrArray *pp_sockets_list(const char *folder, bool everywhere)
{
	struct socket_search search = search_begin(0);

	if (!search_named_folders(&search, folder) || everywhere) {
		search_folder(&search, PP_CONTROL_DEFAULT_FOLDER);
		search_namespaces(&search);
	}
	return search_end(&search);
}

/*
 * Remove a socket that refused a connection, if it is stale. A new one also refuses, between its
 * bind and its listen, so it must be old or its process gone.
 */
static void remove_if_left(const char *path)
{
	pid_t pid = named_pid(path, PP_CONTROL_PREFIX);
	struct stat status;

	if (pid && lstat(path, &status) == 0 && S_ISSOCK(status.st_mode) &&
	    (time(NULL) - status.st_ctime > 10 || (kill(pid, 0) != 0 && errno == ESRCH)))
		unlink(path);
}

struct pp_peer *pp_socket_connect(const char *path, pid_t pid, GError **error)
{
	g_autoptr(GError) failure = NULL;
	struct pp_peer *peer = pp_peer_connect(path, pid, &failure);

	if (peer)
		return peer;
	if (failure->code == ECONNREFUSED)
		remove_if_left(path);
	g_propagate_error(error, g_steal_pointer(&failure));
	return NULL;
}

void pp_sockets_clear_after(pid_t pid, const char *folder)
{
	struct socket_search search = search_begin(pid);

	if (folder)
		search_folder(&search, folder);

	g_autoptr(GPtrArray) paths = search_end(&search);

	for (size_t i = 0; i < paths->len; i++)
		pp_peer_close(pp_socket_connect(paths->pdata[i], pid, NULL));
}

static bool has_preprof(pid_t pid)
{
	g_autofree char *maps = pp_proc_read_of(pid, "maps", NULL);

	return maps && (strstr(maps, "/" PP_LIBRARY) || strstr(maps, "/" PP_HEAP_LIBRARY));
}

/* Fails with no error if there is no socket to speak of. */
static struct pp_peer *try_sockets(pid_t pid, pid_t inner_pid, const char *folder,
				   bool takes_dotnet, GError **error)
{
	struct socket_search search = search_begin(inner_pid);
	g_autoptr(GError) worth_reporting = NULL;

	search_named_folders(&search, folder);
	search_bound(&search, pid);
	search_folder(&search, PP_CONTROL_DEFAULT_FOLDER);
	// A process that moves to a new network namespace leaves its socket in the old one.
	if (!shares_our_network(pid))
		search_bound(&search, getpid());

	g_autoptr(GPtrArray) paths = search_end(&search);

	for (size_t i = 0; i < paths->len; i++) {
		if (!takes_dotnet && pp_socket_is_dotnet(paths->pdata[i]))
			continue;

		g_autoptr(GError) failure = NULL;
		struct pp_peer *peer = pp_socket_connect(paths->pdata[i], pid, &failure);

		if (peer)
			return peer;
		if (!worth_reporting && failure->code != ECONNREFUSED && failure->code != ENOENT)
			worth_reporting = g_steal_pointer(&failure);
	}
	if (worth_reporting)
		g_propagate_error(error, g_steal_pointer(&worth_reporting));
	return NULL;
}

struct pp_peer *pp_socket_try_process(pid_t pid, const char *folder)
{
	g_autofree char *status = pp_proc_read_of(pid, "status", NULL);

	return status ? try_sockets(pid, pp_proc_own_id(status, pid), folder, false, NULL) : NULL;
}

struct pp_peer *pp_socket_connect_process(pid_t pid, const char *folder, GError **error)
{
	enum { TRIES = 40, PAUSE_US = 50000, TRIES_WITHOUT_PREPROF = 6 };
	g_autoptr(GError) failure = NULL;
	bool is_loaded = false;

	// A process that has just started has no socket yet, and may be a launcher that has yet to
	// exec the program.
	for (int try = 1; try <= (is_loaded ? TRIES : TRIES_WITHOUT_PREPROF); try++) {
		g_autofree char *status = pp_proc_read_of(pid, "status", NULL);

		if (!status || (strstr(status, "\nState:\tZ") &&
				pp_proc_field(status, "\nThreads:", 10) == 1)) {
			g_set_error(
				error, PP_PEER_ERROR, ESRCH,
				"there is no process %d; `preprof ps` lists what can be captured",
				pid);
			return NULL;
		}
		pid_t process = (pid_t)pp_proc_field(status, "\nTgid:", 10);

		if (process != pid) {
			g_set_error(error, PP_PEER_ERROR, ESRCH, "%d is a thread of process %d",
				    pid, process);
			return NULL;
		}
		is_loaded = has_preprof(pid);
		g_clear_error(&failure);

		struct pp_peer *peer = try_sockets(pid, pp_proc_own_id(status, pid), folder,
						   !is_loaded || try == TRIES, &failure);

		if (peer)
			return peer;
		if (failure && failure->code != ESRCH)
			break;
		g_usleep(PAUSE_US);
	}
	if (failure)
		g_propagate_error(error, g_steal_pointer(&failure));
	else if (kill(pid, 0) != 0 && errno == EPERM)
		g_set_error(error, PP_PEER_ERROR, EPERM,
			    "permission denied: only its own user and root may capture process %d",
			    pid);
	else
		g_set_error(error, PP_PEER_ERROR, ENOENT, "process %d has no control socket: %s",
			    pid,
			    is_loaded ? "preprof is in it, but could not start or could not make "
					"one; is its socket folder writable? `preprof info` on its "
					"recording may say more"
				      : "it is neither profiled nor .NET; start it with "
					"`preprof-run --paused --`");
	return NULL;
}
