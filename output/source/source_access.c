#include "output/source/source_access.h"

#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

struct pp_source_access {
	const GArray *owners;
	GHashTable *files; /* from a uid to the set of files that its samples name */
};

static uint32_t user_of(const struct pp_profile *profile, const struct pp_sample *sample)
{
	return pp_profile_thread(profile, sample->thread)->image->uid;
}

static GHashTable *find_named_files(const struct pp_profile *profile, uint32_t uid)
{
	GHashTable *files = g_hash_table_new(NULL, NULL);
	g_autofree bool *is_used = g_new0(bool, profile->stacks.count);

	for (size_t i = 0; i < profile->samples->len; i++) {
		const struct pp_sample *sample = pp_profile_sample(profile, i);

		is_used[sample->stack] |= user_of(profile, sample) == uid;
	}
	for (uint32_t stack = profile->stacks.count; stack-- > 1;) {
		if (!is_used[stack])
			continue;
		is_used[pp_stacks_parent(&profile->stacks, stack)] = true;
		g_hash_table_add(files, (void *)pp_profile_leaf(profile, stack)->file);
	}
	return files;
}

struct pp_source_access *pp_source_access_create(const struct pp_profile *profile)
{
	struct pp_source_access *access = g_new(struct pp_source_access, 1);

	access->owners = profile->recording->owners;
	access->files = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
	for (size_t i = 0; i < profile->threads->len; i++) {
		uint32_t uid = pp_profile_thread(profile, i)->image->uid;

		if (!g_hash_table_contains(access->files, GUINT_TO_POINTER(uid)))
			g_hash_table_insert(access->files, GUINT_TO_POINTER(uid),
					    find_named_files(profile, uid));
	}
	return access;
}

void pp_source_access_destroy(struct pp_source_access *access)
{
	g_hash_table_unref(access->files);
	g_free(access);
}

static bool is_in_group(uint32_t uid, gid_t group)
{
	const struct passwd *user = getpwuid(uid);
	g_autofree gid_t *groups = g_new(gid_t, NGROUPS_MAX);
	int count = NGROUPS_MAX;

	if (!user || getgrouplist(user->pw_name, user->pw_gid, groups, &count) < 0)
		return false;
	while (count > 0 && groups[count - 1] != group)
		count--;
	return count > 0;
}

/* `right` is S_IROTH or S_IXOTH. An access control list could deny it, and is not looked into. */
static bool has_right(uint32_t uid, const char *path, mode_t right)
{
	struct stat status;

	if (lstat(path, &status) != 0 || S_ISLNK(status.st_mode))
		return false;
	if (status.st_uid == uid)
		return status.st_mode >> 6 & right;
	return lgetxattr(path, "system.posix_acl_access", NULL, 0) < 0 &&
	       (status.st_mode >> (is_in_group(uid, status.st_gid) ? 3 : 0) & right);
}

/* The kernel has already checked our own rights. */
static bool can_read(uint32_t uid, const char *resolved)
{
	g_autofree char *path = g_strdup(resolved);

	if (uid == 0 || uid == geteuid())
		return true;
	if (!has_right(uid, path, S_IROTH))
		return false;
	for (char *slash; (slash = strrchr(path, '/'));) {
		*slash = '\0';
		if (!has_right(uid, *path ? path : "/", S_IXOTH))
			return false;
	}
	return true;
}

static bool all_can_read(const GArray *users, const char *resolved)
{
	for (size_t i = 0; i < users->len; i++)
		if (!can_read(g_array_index(users, uint32_t, i), resolved))
			return false;
	return true;
}

bool pp_source_access_allows_binary(const struct pp_profile *profile, const char *path)
{
	const GPtrArray *images = profile->recording->images;
	char resolved[PATH_MAX];

	if (!realpath(path, resolved) || !all_can_read(profile->recording->owners, resolved))
		return false;
	for (size_t i = 0; i < images->len; i++)
		if (can_read(((const struct pp_image *)images->pdata[i])->uid, resolved))
			return true;
	return false;
}

bool pp_source_access_allows(const struct pp_source_access *access, const char *named,
			     const char *resolved)
{
	GHashTableIter users;
	void *uid, *files;

	if (!all_can_read(access->owners, resolved))
		return false;
	g_hash_table_iter_init(&users, access->files);
	while (g_hash_table_iter_next(&users, &uid, &files))
		if (g_hash_table_contains(files, named) &&
		    can_read(GPOINTER_TO_UINT(uid), resolved))
			return true;
	return false;
}
