#include "preload/signal_safe/pure/task_status.h"

#include "format/text.h"

/* The kernel escapes a line break in the thread's name, so no line can be forged. */
static const char *line_of(const char *text, const char *name)
{
	return pp_find_after(text, name) ?: "";
}

static uint64_t take(const char **at, unsigned base)
{
	*at += **at == '\t';
	return pp_take_number(at, base);
}

static uint64_t number_in(const char *text, const char *name, unsigned base)
{
	const char *at = line_of(text, name);

	return take(&at, base);
}

static struct pp_ids ids_in(const char *at)
{
	struct pp_ids ids;

	ids.real = take(&at, 10);
	ids.effective = take(&at, 10);
	ids.saved = take(&at, 10);
	return ids;
}

static bool take_group(const char **at, uint32_t *group_ret)
{
	while (**at == ' ' || **at == '\t')
		++*at;
	if (**at < '0' || **at > '9')
		return false;
	*group_ret = pp_take_number(at, 10);
	return true;
}

static uint64_t hash_of(const struct pp_task_status *status)
{
	const uint64_t words[] = { status->user.real,
				   status->user.effective,
				   status->user.saved,
				   status->group.real,
				   status->group.effective,
				   status->group.saved,
				   status->capabilities.effective,
				   status->capabilities.permitted,
				   status->capabilities.inheritable,
				   status->bounding_set };
	const char *at = status->groups;
	uint64_t hash = 1;

	for (size_t i = 0; i < PP_COUNT_OF(words); i++)
		hash = ((hash ^ hash >> 32) + words[i]) * PP_GOLDEN_RATIO;
	for (uint32_t group; take_group(&at, &group);)
		hash = ((hash ^ hash >> 32) + group + 1) * PP_GOLDEN_RATIO;
	return hash;
}

bool pp_task_status_parse(const char *text, struct pp_task_status *status_ret)
{
	const char *user = line_of(text, "\nUid:"), *group = line_of(user, "\nGid:");
	const char *groups = line_of(group, "\nGroups:"), *rest = line_of(groups, "\nThreads:");

	*status_ret = (struct pp_task_status){
		.user = ids_in(user),
		.group = ids_in(group),
		.capabilities = { number_in(rest, "\nCapEff:", 16),
				  number_in(rest, "\nCapPrm:", 16),
				  number_in(rest, "\nCapInh:", 16) },
		.bounding_set = number_in(rest, "\nCapBnd:", 16),
		.groups = groups,
		.queued_signals = number_in(rest, "\nSigQ:", 10),
		.filters = number_in(rest, "\nSeccomp_filters:", 10)
				   ?: number_in(rest, "\nSeccomp:", 10) != 0,
		.are_filters_counted = pp_find_after(rest, "\nSeccomp_filters:"),
		.has_no_new_privs = number_in(rest, "\nNoNewPrivs:", 10),
		.is_zombie = *line_of(text, "\nState:\t") == 'Z',
	};
	status_ret->credentials_hash = hash_of(status_ret);
	/* It comes after all that is read here. */
	return pp_find_after(rest, "\nCpus_allowed:");
}

uint32_t pp_task_status_groups(const struct pp_task_status *status, uint32_t *groups_ret,
			       uint32_t room)
{
	const char *at = status->groups;
	uint32_t count = 0;

	while (count < room && take_group(&at, &groups_ret[count]))
		count++;
	return count;
}
