#include "preload/blocking/credentials.h"

#include <linux/capability.h>

#include "preload/blocking/sys.h"
#include "preload/signal_safe/base/memory.h"

bool pp_capabilities_get(uint32_t tid, struct pp_capabilities *capabilities_ret)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, (int)tid };
	struct __user_cap_data_struct halves[2] = { 0 };
	long result = pp_sys(capget, &header, halves);

	*capabilities_ret =
		(struct pp_capabilities){ (uint64_t)halves[1].effective << 32 | halves[0].effective,
					  (uint64_t)halves[1].permitted << 32 | halves[0].permitted,
					  (uint64_t)halves[1].inheritable << 32 |
						  halves[0].inheritable };
	return result == 0;
}

bool pp_capabilities_set(struct pp_capabilities capabilities)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	const struct __user_cap_data_struct halves[2] = {
		{ capabilities.effective, capabilities.permitted, capabilities.inheritable },
		{ capabilities.effective >> 32, capabilities.permitted >> 32,
		  capabilities.inheritable >> 32 },
	};

	return pp_sys(capset, &header, halves) == 0;
}

struct pp_credentials *pp_credentials_get(void)
{
	struct pp_credentials *own = pp_map(sizeof(*own));
	long count = own ? pp_sys(getgroups, NGROUPS_MAX, own->groups) : -ENOMEM;

	if (count < 0 ||
	    pp_sys(getresuid, &own->user.real, &own->user.effective, &own->user.saved) != 0 ||
	    pp_sys(getresgid, &own->group.real, &own->group.effective, &own->group.saved) != 0 ||
	    !pp_capabilities_get(0, &own->capabilities)) {
		pp_credentials_free(own);
		return NULL;
	}
	own->group_count = count;
	return own;
}

struct pp_credentials *pp_credentials_from_status(const struct pp_task_status *status)
{
	struct pp_credentials *credentials = pp_map(sizeof(*credentials));

	if (!credentials)
		return NULL;
	credentials->user = status->user;
	credentials->group = status->group;
	credentials->capabilities = status->capabilities;
	credentials->group_count = pp_task_status_groups(status, credentials->groups, NGROUPS_MAX);
	return credentials;
}

void pp_credentials_free(struct pp_credentials *credentials)
{
	if (credentials)
		pp_unmap(credentials, sizeof(*credentials));
}

bool pp_task_status_read(int fd, bool was_read, struct pp_task_status *status_ret)
{
	enum { LARGE_SIZE = 12 * NGROUPS_MAX }; /* a group takes 11 characters at most */
	static char small[4096], *large;
	char *text = small;
	long size = was_read ? pp_sys(pread64, fd, small, sizeof(small) - 1, 0)
			     : pp_sys(read, fd, small, sizeof(small) - 1);

	if (size == sizeof(small) - 1 && (large || (large = pp_map(LARGE_SIZE)))) {
		text = large;
		size = pp_sys(pread64, fd, large, LARGE_SIZE - 1, 0);
	}
	text[PP_MAX(size, 0)] = 0;
	return pp_task_status_parse(text, status_ret);
}
