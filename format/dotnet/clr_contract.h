/*
 * The part of CoreCLR's contract descriptor that leads to its threads. The descriptor is JSON that
 * gives the layout of the runtime's own structures to debuggers. Allocates nothing.
 */
#ifndef PP_FORMAT_DOTNET_CLR_CONTRACT_H
#define PP_FORMAT_DOTNET_CLR_CONTRACT_H

#include "format/cursor.h"

/* No field that is used lies further into its structure than this. */
enum { PP_CLR_LARGEST_OFFSET = 4088 };

struct pp_clr_contract {
	uint32_t store_index; /* the entry of the descriptor's pointer table for ThreadStore */
	uint32_t first_link;  /* offset in the ThreadStore of the head of its list of threads */

	/* Offsets in a thread. */
	uint32_t next_link, os_id, state, is_cooperative;

	/* What a link points to in the next thread: its own link until .NET 10, then its start. */
	uint32_t link_target;
};

/* Fails unless the text has all of these, and a thread contract of a known version. */
bool pp_clr_contract_parse(struct pp_bytes json, struct pp_clr_contract *contract);

#endif
