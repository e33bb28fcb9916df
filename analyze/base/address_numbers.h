/*
 * Gives each distinct address a dense number, in order of first use. It is called for every frame
 * that is read, where a GHashTable is too slow.
 */
#ifndef PP_ANALYZE_BASE_ADDRESS_NUMBERS_H
#define PP_ANALYZE_BASE_ADDRESS_NUMBERS_H

#include <glib.h>
#include <stdint.h>

/* Set `addresses`, and zero the rest. */
struct pp_address_numbers {
	GArray *addresses; /* uint64_t, each once; borrowed */
	uint32_t *slots;   /* one more than an index, or 0 */
	unsigned slot_bits;
};

/* The index of `address`, which is appended if it is new. */
uint32_t pp_address_number(struct pp_address_numbers *numbers, uint64_t address);

/* Free the table. It is made again if need be. */
void pp_address_numbers_trim(struct pp_address_numbers *numbers);

#endif
