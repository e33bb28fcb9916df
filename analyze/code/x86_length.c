/* The encodings are in chapter 2 of volume 2 of Intel's Software Developer's Manual. */
#include "analyze/code/x86_length.h"

#include <string.h>

enum { MAX_LENGTH = 15 };
enum { ESCAPE = 0x0f, EVEX = 0x62, LONG_VEX = 0xc4, SHORT_VEX = 0xc5 };
enum { NO_MAP, MAP_0F, MAP_0F38, MAP_0F3A };

static bool is_prefix(uint8_t byte)
{
	static const char legacy[] = "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3";

	return byte >> 4 == 4 || memchr(legacy, byte, sizeof(legacy) - 1);
}

/* Take all that precedes the opcode, and return the number of its table. */
static unsigned take_map(struct pp_cursor *in)
{
	uint8_t first;

	do
		first = pp_cursor_u8(in);
	while (is_prefix(first));
	if (first == SHORT_VEX) {
		pp_cursor_u8(in);
		return MAP_0F;
	}
	if (first == LONG_VEX || first == EVEX) {
		uint8_t map = pp_cursor_u8(in) & 7;

		pp_cursor_take(in, first == EVEX ? 2 : 1);
		return map;
	}
	struct pp_cursor ahead = *in;
	uint8_t second = pp_cursor_u8(&ahead);

	if (first != ESCAPE || (second != 0x38 && second != 0x3a))
		return first == ESCAPE ? MAP_0F : NO_MAP;
	*in = ahead;
	return second == 0x38 ? MAP_0F38 : MAP_0F3A;
}

/* The ModR/M byte, and the SIB byte and displacement that it calls for. */
static void take_operand(struct pp_cursor *in)
{
	uint8_t modrm = pp_cursor_u8(in), mod = modrm >> 6, base = modrm & 7;

	if (mod == 3)
		return;
	if (base == 4)
		base = pp_cursor_u8(in) & 7;
	pp_cursor_take(in, mod == 1 ? 1 : mod == 2 || base == 5 ? 4 : 0);
}

static bool has_immediate(unsigned map, uint8_t opcode)
{
	static const uint8_t of_0f[] = { 0x70, 0x71, 0x72, 0x73, 0xc2, 0xc4, 0xc5, 0xc6 };

	return map == MAP_0F3A || (map == MAP_0F && memchr(of_0f, opcode, sizeof(of_0f)));
}

size_t pp_x86_length(struct pp_bytes code)
{
	size_t size = code.size < MAX_LENGTH ? code.size : MAX_LENGTH;
	struct pp_cursor in = pp_cursor_over(code.data, size);
	unsigned map = take_map(&in);
	uint8_t opcode = pp_cursor_u8(&in);

	take_operand(&in);
	if (has_immediate(map, opcode))
		pp_cursor_u8(&in);
	return map == NO_MAP || in.failed ? 0 : size - in.left;
}
