#include "preload/host/runtimes/clr_knobs.h"

#include <string.h>

#include "format/text.h"
#include "preload/host/libc/env.h"
#include "preload/host/libc/imports.h"

enum { NAME_SIZE = 48, MOST_LOANS = 12 };

static struct knob_loan {
	char variable[NAME_SIZE];
	const char *entry; /* "VARIABLE=VALUE" */
	char *copy;	   /* the runtime's */
	bool was_empty;	   /* and not missing */
} loans[MOST_LOANS];
static _Atomic size_t loan_count;

/* The environment's entry for the loan's variable, or NULL. */
static const char *entry_of(const struct knob_loan *loan)
{
	const char *value = pp_env_get(loan->variable);

	return value ? value - strlen(loan->variable) - 1 : NULL;
}

const char *pp_knob_of_user(const char *knob)
{
	static const char *const prefixes[] = { "DOTNET_", "COMPlus_" };

	for (size_t i = 0; i < PP_COUNT_OF(prefixes); i++) {
		char variable[NAME_SIZE];

		pp_format(variable, sizeof(variable), "%s%s", prefixes[i], knob);
		const char *value = pp_env_get(variable);

		if (value && *value)
			return value;
	}
	return NULL;
}

bool pp_knob_lend(const char *knob, const char *value)
{
	if (pp_knob_of_user(knob))
		return true;
	if (loan_count == MOST_LOANS)
		return false;
	struct knob_loan *loan = &loans[loan_count];

	// .NET 6 reads some knobs under the older prefix alone.
	pp_format(loan->variable, sizeof(loan->variable), "COMPlus_%s", knob);
	loan->was_empty = pp_env_get(loan->variable);
	if (!pp_env_set(loan->variable, value))
		return false;
	loan->entry = entry_of(loan);
	loan_count++;
	return true;
}

static char *duplicate(const char *text)
{
	char *copy = strdup(text);

	for (size_t i = 0; i < loan_count; i++) {
		if (loans[i].entry == text && !loans[i].copy)
			loans[i].copy = copy;
	}
	return copy;
}

void pp_knobs_watch_copies(const void *in_runtime)
{
	// Builds against an old glibc use its other name for the function.
	pp_imports_redirect(in_runtime, "strdup", duplicate);
	pp_imports_redirect(in_runtime, "__strdup", duplicate);
}

/* From the last, so that no other entry moves under a thread that is reading the environment. */
void pp_knobs_take_back(void)
{
	for (size_t i = atomic_exchange(&loan_count, 0); i-- > 0;) {
		struct knob_loan *loan = &loans[i];

		// .NET passes over an entry that has no name, as Windows has some.
		if (loan->copy && loan->was_empty)
			loan->copy[strlen(loan->variable) + 1] = 0;
		else if (loan->copy)
			loan->copy[0] = '=';
		if (entry_of(loan) != loan->entry)
			continue;
		if (loan->was_empty)
			pp_env_set(loan->variable, "");
		else
			pp_env_unset(loan->variable);
	}
}
