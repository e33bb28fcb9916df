#include "preload/host/sandbox/credentials.h"

#include <grp.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "preload/blocking/credentials.h"
#include "preload/blocking/mailbox.h"
#include "preload/host/libc/interpose.h"
#include "preload/host/requests/sampler.h"
#include "preload/sampler/main/jobs.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/rights.h"

int capset(cap_user_header_t header, cap_user_data_t data);

static void follow(struct pp_job job)
{
	if (!job.run || pp_sampler_call(job) != 0)
		pp_sampler_stop("the recording ends here, since the sampler thread could not "
				"follow the program's change of user, groups or capabilities");
}

static void follow_credentials(void)
{
	if (!pp_is_own_process() || !pp_mailbox_is_open())
		return;
	struct pp_credentials *own = pp_credentials_get();

	follow((struct pp_job){ own ? pp_job_follow_credentials : NULL, { (long)own } });
	pp_credentials_free(own);
}

static bool changes_rights(long option, long argument)
{
	return option == PR_SET_KEEPCAPS || option == PR_SET_SECUREBITS ||
	       option == PR_CAPBSET_DROP || option == PR_SET_NO_NEW_PRIVS ||
	       (option == PR_CAP_AMBIENT && argument != PR_CAP_AMBIENT_IS_SET);
}

/* A direct call changes one thread alone. File servers use that to act for a client. */
void pp_credentials_follow_call(long number, const long *a)
{
	if (number == SYS_prctl && !changes_rights((int)a[0], a[1]))
		return;
	if (!pp_rights_is_model())
		return;
	if (number == SYS_prctl)
		follow((struct pp_job){ pp_job_follow_option, { a[0], a[1], a[2], a[3], a[4] } });
	else
		follow_credentials();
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

DEFINE_FOLLOWED(setuid, (uid_t id), (id), follow_credentials())
DEFINE_FOLLOWED(seteuid, (uid_t id), (id), follow_credentials())
DEFINE_FOLLOWED(setreuid, (uid_t real, uid_t id), (real, id), follow_credentials())
DEFINE_FOLLOWED(setresuid, (uid_t real, uid_t id, uid_t saved), (real, id, saved),
		follow_credentials())
DEFINE_FOLLOWED(setgid, (gid_t id), (id), follow_credentials())
DEFINE_FOLLOWED(setegid, (gid_t id), (id), follow_credentials())
DEFINE_FOLLOWED(setregid, (gid_t real, gid_t id), (real, id), follow_credentials())
DEFINE_FOLLOWED(setresgid, (gid_t real, gid_t id, gid_t saved), (real, id, saved),
		follow_credentials())
DEFINE_FOLLOWED(setgroups, (size_t count, const gid_t *ids), (count, ids), follow_credentials())
DEFINE_FOLLOWED(initgroups, (const char *user, gid_t id), (user, id), follow_credentials())
DEFINE_FOLLOWED(capset, (cap_user_header_t header, cap_user_data_t data), (header, data),
		pp_credentials_follow_call(SYS_capset, NULL))
