#include "preload/sampler/rights/assume.h"

#include <string.h>
#include <sys/prctl.h>

#include "preload/blocking/sys.h"
#include "preload/signal_safe/state/component.h"

static bool is_same(const void *one, const void *other, size_t size)
{
	return memcmp(one, other, size) == 0;
}

/* The host may have lowered its effective set after the change that needed it. */
static void use_all_capabilities(struct pp_capabilities own)
{
	if (own.effective != own.permitted)
		pp_capabilities_set(
			(struct pp_capabilities){ own.permitted, own.permitted, own.inheritable });
}

/* Leaving root clears the capabilities, which the host may have prevented. */
static bool set_user(const struct pp_credentials *wanted)
{
	bool keeps = wanted->capabilities.permitted != 0 && pp_sys(prctl, PR_GET_KEEPCAPS) == 0;

	if (keeps)
		pp_sys(prctl, PR_SET_KEEPCAPS, 1);

	long result =
		pp_sys(setresuid, wanted->user.real, wanted->user.effective, wanted->user.saved);

	if (keeps)
		pp_sys(prctl, PR_SET_KEEPCAPS, 0);
	return result == 0;
}

static bool set_capabilities(struct pp_capabilities wanted)
{
	struct pp_capabilities own;

	if (!pp_capabilities_get(0, &own))
		return false;
	wanted.effective &= own.permitted;
	wanted.permitted &= own.permitted;
	wanted.inheritable &= own.inheritable | own.permitted;
	return is_same(&wanted, &own, sizeof(own)) || pp_capabilities_set(wanted);
}

/* Only what differs is set, since a seccomp filter may allow just the calls that the host makes. */
static bool change_ids(const struct pp_credentials *own, const struct pp_credentials *wanted)
{
	bool has_groups =
		own->group_count == wanted->group_count &&
		is_same(own->groups, wanted->groups, own->group_count * sizeof(*own->groups));
	bool has_group = is_same(&own->group, &wanted->group, sizeof(own->group));
	bool has_user = is_same(&own->user, &wanted->user, sizeof(own->user));

	if (has_groups && has_group && has_user)
		return true;
	use_all_capabilities(own->capabilities);
	if (own->user.effective != wanted->user.effective &&
	    wanted->user.real == wanted->user.effective)
		PP_COMPONENTS_CALL(user_changing, wanted->user.effective);
	return (has_groups || pp_sys(setgroups, wanted->group_count, wanted->groups) == 0) &&
	       (has_group || pp_sys(setresgid, wanted->group.real, wanted->group.effective,
				    wanted->group.saved) == 0) &&
	       (has_user || set_user(wanted));
}

bool pp_assume_credentials(const struct pp_credentials *wanted)
{
	struct pp_credentials *own = pp_credentials_get();
	/* Any thread's change of user resets this for the process, which may have set it again. */
	long dumpable = pp_sys(prctl, PR_GET_DUMPABLE);
	bool is_done = own && change_ids(own, wanted) && set_capabilities(wanted->capabilities);

	if (dumpable >= 0 && pp_sys(prctl, PR_GET_DUMPABLE) != dumpable)
		pp_sys(prctl, PR_SET_DUMPABLE, dumpable);
	pp_credentials_free(own);
	return is_done;
}

/* It limits only what an exec can gain, and no_new_privs forbids any gain. */
static bool narrow_bounding_set(uint64_t wanted)
{
	for (unsigned i = 0; i < 64; i++) {
		if (!(wanted >> i & 1) && pp_sys(prctl, PR_CAPBSET_READ, i) == 1 &&
		    pp_sys(prctl, PR_CAPBSET_DROP, i) != 0)
			return pp_sys(prctl, PR_SET_NO_NEW_PRIVS, 1) == 0;
	}
	return true;
}

bool pp_assume_status(const struct pp_task_status *status)
{
	struct pp_credentials *wanted = pp_credentials_from_status(status);
	bool is_done = wanted && narrow_bounding_set(status->bounding_set) &&
		       pp_assume_credentials(wanted);

	pp_credentials_free(wanted);
	return is_done;
}
