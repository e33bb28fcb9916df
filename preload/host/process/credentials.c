#include "preload/host/process/credentials.h"

#include <grp.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "preload/blocking/mailbox.h"
#include "preload/blocking/sys.h"
#include "preload/host/libc/interpose.h"
#include "preload/host/requests/sampler.h"
#include "preload/sampler/main/jobs.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/state/process.h"

int capset(cap_user_header_t header, cap_user_data_t data);

/* The arguments are a call of syscalls.def, and then its own. */
static void follow(struct pp_job job)
{
	job.run = pp_job_change_rights;
	if (pp_is_own_process() && pp_sampler_call(job) > 0)
		pp_sampler_stop(
			"the recording ends here, since the sampler thread could not follow "
			"the program's change of user, groups or capabilities");
}

/* Whatever the host's call was, it ended in these three ids, so setting them is allowed too. */
static void follow_ids(enum pp_syscall get, enum pp_syscall set)
{
	uint32_t ids[3];

	if (pp_sys_call(get, (long)&ids[0], (long)&ids[1], (long)&ids[2], 0, 0, 0) == 0)
		follow((struct pp_job){ .arguments = { set, ids[0], ids[1], ids[2] } });
	else
		pp_sampler_stop("the recording ends here, at a change of user that cannot be read");
}

static void follow_user(void)
{
	follow_ids(PP_CALL(getresuid), PP_CALL(setresuid));
}

static void follow_group(void)
{
	follow_ids(PP_CALL(getresgid), PP_CALL(setresgid));
}

static void follow_groups(void)
{
	size_t size = NGROUPS_MAX * sizeof(gid_t);
	gid_t *groups = pp_is_active() ? pp_map(size) : NULL;
	long count = groups ? pp_sys(getgroups, NGROUPS_MAX, groups) : 0;

	follow((struct pp_job){
		.arguments = { PP_CALL(setgroups), PP_MAX(count, 0), (long)groups } });
	if (groups)
		pp_unmap(groups, size);
}

static void follow_capabilities(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	pp_sys(capget, &header, sets);
	follow((struct pp_job){ .arguments = { PP_CALL(capset), (long)&header, (long)sets } });
}

static bool changes_rights(long option, long argument)
{
	return option == PR_SET_KEEPCAPS || option == PR_SET_SECUREBITS ||
	       option == PR_CAPBSET_DROP || option == PR_SET_NO_NEW_PRIVS ||
	       (option == PR_CAP_AMBIENT && argument != PR_CAP_AMBIENT_IS_SET);
}

/*
 * A direct call changes one thread alone. File servers use that to act for a client, so only a
 * change on the process's first thread is followed.
 */
void pp_credentials_follow_call(long number, const long *arguments)
{
	bool is_user = number == SYS_setuid || number == SYS_setreuid || number == SYS_setresuid;
	bool is_group = number == SYS_setgid || number == SYS_setregid || number == SYS_setresgid;
	bool is_option = number == SYS_prctl && changes_rights((int)arguments[0], arguments[1]);

	if (!(is_user || is_group || is_option || number == SYS_setgroups ||
	      number == SYS_capset) ||
	    !pp_is_active() || pp_sys(gettid) != pp_process.pid)
		return;
	if (is_user)
		follow_user();
	else if (is_group)
		follow_group();
	else if (number == SYS_setgroups)
		follow_groups();
	else if (number == SYS_capset)
		follow_capabilities();
	else
		follow((struct pp_job){ .arguments = { PP_CALL(prctl), arguments[0], arguments[1],
						       arguments[2], arguments[3],
						       arguments[4] } });
}

// NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own
#define DEFINE_FOLLOWED(name, parameters, arguments, then)                                         \
	PP_INTERPOSE(name);                                                                        \
	PP_EXPORT int name parameters                                                              \
	{                                                                                          \
		int result = PP_REAL(name) arguments;                                              \
                                                                                                   \
		if (result == 0)                                                                   \
			(then);                                                                    \
		return result;                                                                     \
	}
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_FOLLOWED(setuid, (uid_t id), (id), follow_user())
DEFINE_FOLLOWED(seteuid, (uid_t id), (id), follow_user())
DEFINE_FOLLOWED(setreuid, (uid_t real, uid_t id), (real, id), follow_user())
DEFINE_FOLLOWED(setresuid, (uid_t real, uid_t id, uid_t saved), (real, id, saved), follow_user())
DEFINE_FOLLOWED(setgid, (gid_t id), (id), follow_group())
DEFINE_FOLLOWED(setegid, (gid_t id), (id), follow_group())
DEFINE_FOLLOWED(setregid, (gid_t real, gid_t id), (real, id), follow_group())
DEFINE_FOLLOWED(setresgid, (gid_t real, gid_t id, gid_t saved), (real, id, saved), follow_group())
DEFINE_FOLLOWED(setgroups, (size_t count, const gid_t *ids), (count, ids), follow_groups())
DEFINE_FOLLOWED(initgroups, (const char *user, gid_t id), (user, id), follow_groups())
DEFINE_FOLLOWED(capset, (cap_user_header_t header, cap_user_data_t data), (header, data),
		pp_credentials_follow_call(SYS_capset, NULL))
