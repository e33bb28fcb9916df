/*
 * The bounded cursor through which every binary format is read. Little endian.
 *
 * A read past the end yields zero, empties the cursor and sets `failed`, which stays set. So a
 * parser reads all its fields and checks once. Async-signal-safe.
 */
#ifndef PP_FORMAT_CURSOR_H
#define PP_FORMAT_CURSOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Borrowed bytes, not terminated. */
struct pp_bytes {
	const void *data;
	size_t size;
};

/* A text without its NUL. NULL is empty. */
static inline struct pp_bytes pp_text_bytes(const char *text)
{
	return (struct pp_bytes){ text, text ? __builtin_strlen(text) : 0 };
}

struct pp_cursor {
	const uint8_t *at;
	size_t left;
	bool failed;
};

static inline struct pp_cursor pp_cursor_over(const void *data, size_t size)
{
	return (struct pp_cursor){ .at = data, .left = size };
}

static inline void pp_cursor_fail(struct pp_cursor *cursor)
{
	cursor->left = 0;
	cursor->failed = true;
}

/* The next `size` bytes, or no bytes at NULL if there are fewer. */
static inline struct pp_bytes pp_cursor_take(struct pp_cursor *cursor, uint64_t size)
{
	struct pp_bytes taken = { cursor->at, size };

	if (size > cursor->left) {
		pp_cursor_fail(cursor);
		return (struct pp_bytes){ 0 };
	}
	if (size > 0)
		cursor->at += size;
	cursor->left -= size;
	return taken;
}

/* A cursor over the next `size` bytes. If they are not there, both cursors have failed. */
static inline struct pp_cursor pp_cursor_split(struct pp_cursor *cursor, uint64_t size)
{
	struct pp_bytes part = pp_cursor_take(cursor, size);

	return (struct pp_cursor){ part.data, part.size, cursor->failed };
}

/* An unsigned number of 1 to 8 bytes. */
static inline uint64_t pp_cursor_uint(struct pp_cursor *cursor, size_t size)
{
	struct pp_bytes bytes = pp_cursor_take(cursor, size);
	uint64_t value = 0;

	if (bytes.size > 0)
		__builtin_memcpy(&value, bytes.data, size);
	return value;
}

static inline uint8_t pp_cursor_u8(struct pp_cursor *cursor)
{
	return (uint8_t)pp_cursor_uint(cursor, 1);
}

static inline uint16_t pp_cursor_u16(struct pp_cursor *cursor)
{
	return (uint16_t)pp_cursor_uint(cursor, 2);
}

static inline uint32_t pp_cursor_u32(struct pp_cursor *cursor)
{
	return (uint32_t)pp_cursor_uint(cursor, 4);
}

static inline uint64_t pp_cursor_u64(struct pp_cursor *cursor)
{
	return pp_cursor_uint(cursor, 8);
}

/* A LEB128 number of at most ten bytes. */
static inline uint64_t pp_cursor_leb(struct pp_cursor *cursor, bool is_signed)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte = pp_cursor_u8(cursor);

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		if (is_signed && (byte & 0x40) && shift + 7 < 64)
			value |= UINT64_MAX << (shift + 7);
		return cursor->failed ? 0 : value;
	}
	pp_cursor_fail(cursor);
	return 0;
}

static inline uint64_t pp_cursor_uleb(struct pp_cursor *cursor)
{
	return pp_cursor_leb(cursor, false);
}

static inline int64_t pp_cursor_sleb(struct pp_cursor *cursor)
{
	return (int64_t)pp_cursor_leb(cursor, true);
}

/* The bytes before the next NUL, which is consumed too. */
static inline struct pp_bytes pp_cursor_string(struct pp_cursor *cursor)
{
	size_t length = 0;

	while (length < cursor->left && cursor->at[length] != 0)
		length++;
	struct pp_bytes text = pp_cursor_take(cursor, length + 1);

	if (text.size > 0)
		text.size--;
	return text;
}

#endif
