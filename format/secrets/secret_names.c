#include "format/secrets/secret_names.h"

#include <stddef.h>

/* A list is words in lower case, and ends with an empty one. */
typedef const char secret_word[16];

/* These count anywhere in a name. */
static secret_word strong_words[] = { "password", "passwd",	"passphrase",
				      "secret",	  "credential", "authorization",
				      "" };

/* These count only at the end of a word: in "apikey" and "keyId", but not in "keyboard". */
static secret_word weak_words[] = { "token", "tokens", "key",	 "keys",   "pass", "pwd",
				    "pw",    "auth",   "cookie", "bearer", "jwt",  "" };
static secret_word false_friends[] = { "monkey", "donkey",  "turkey",	 "hockey",
				       "jockey", "whiskey", "hotkey",	 "hotkeys",
				       "bypass", "compass", "multipass", "" };

/* A name that begins or ends with one of these is a switch, or says something about a secret. */
static secret_word harmless_starts[] = { "no", "ask", "max", "min", "num", "sort", "" };
static secret_word harmless_ends[] = { "file",	 "files", "path",   "dir",    "stdin", "fd",
				       "env",	 "name",  "type",   "format", "size",  "length",
				       "len",	 "bits",  "count",  "limit",  "ttl",   "timeout",
				       "prompt", "mode",  "method", "" };
static secret_word counted_words[] = { "tokens", "keys", "" };

/* The working directory, which programs that pass variables on as arguments nearly always have. */
static secret_word harmless_names[] = { "pwd", "oldpwd", "" };

static bool is_upper(char c)
{
	return c >= 'A' && c <= 'Z';
}

static bool is_lower(char c)
{
	return c >= 'a' && c <= 'z';
}

static bool is_letter(char c)
{
	return is_upper(c) || is_lower(c);
}

struct secret_name {
	const char *start, *end;
};

/* Words are set apart by anything but letters, or as in camelCase and HTTPServer. */
static bool is_boundary(struct secret_name name, const char *at)
{
	if (at == name.start || at == name.end || !is_letter(at[-1]) || !is_letter(at[0]))
		return true;
	return is_upper(at[0]) && (is_lower(at[-1]) || (at + 1 < name.end && is_lower(at[1])));
}

/* If a word of the list is at `at` in any letter case, returns its end; else NULL. */
static const char *match(struct secret_name name, const char *at, secret_word *list,
			 bool must_end_word)
{
	for (; **list; list++) {
		const char *end = at, *letter = *list;

		for (; end < name.end && *letter && (*end | 0x20) == *letter; end++)
			letter++;
		if (!*letter && (!must_end_word || is_boundary(name, end)))
			return end;
	}
	return NULL;
}

bool pp_is_secret_name(const char *start, const char *end)
{
	while (start < end && *start == '-')
		start++;
	const struct secret_name name = { start, end };
	const char *secret = NULL, *prefix_end = match(name, start, harmless_starts, true);

	for (const char *at = start; at < end; at++) {
		bool is_word = is_boundary(name, at);
		const char *skipped = is_word ? match(name, at, false_friends, true) : NULL;

		if (skipped)
			at = skipped - 1;
		else if (secret && is_word && match(name, at, harmless_ends, true) == end)
			return false;
		else if (!secret && (match(name, at, strong_words, false) ||
				     match(name, at, weak_words, true)))
			secret = at;
	}
	if (!secret || match(name, start, harmless_names, true) == end)
		return false;
	/* --no-password and --max-new-tokens are harmless, but NO_REPLY_PASSWORD is not. */
	return !prefix_end ||
	       (secret > prefix_end + 1 && match(name, secret, counted_words, true) != end);
}
