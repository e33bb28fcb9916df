#include "analyze/base/address_numbers.h"

#include "format/hash.h"

static uint32_t *find_slot(const struct pp_address_numbers *numbers, uint64_t address)
{
	const uint64_t *known = (const void *)numbers->addresses->data;
	size_t at = pp_hash_pair(address, 0) >> (64 - numbers->slot_bits);

	while (numbers->slots[at] && known[numbers->slots[at] - 1] != address)
		at = (at + 1) & (((size_t)1 << numbers->slot_bits) - 1);
	return &numbers->slots[at];
}

uint32_t pp_address_number(struct pp_address_numbers *numbers, uint64_t address)
{
	GArray *addresses = numbers->addresses;

	if (addresses->len >= ((size_t)1 << numbers->slot_bits) / 2) {
		g_free(numbers->slots);
		numbers->slot_bits = g_bit_storage(addresses->len) + 2;
		numbers->slots = g_new0(uint32_t, (size_t)1 << numbers->slot_bits);
		for (uint32_t i = 0; i < addresses->len; i++)
			*find_slot(numbers, g_array_index(addresses, uint64_t, i)) = i + 1;
	}
	uint32_t *slot = find_slot(numbers, address);

	if (!*slot)
		*slot = g_array_append_val(addresses, address)->len;
	return *slot - 1;
}

void pp_address_numbers_trim(struct pp_address_numbers *numbers)
{
	g_clear_pointer(&numbers->slots, g_free);
	numbers->slot_bits = 0;
}
