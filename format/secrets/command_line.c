#include "format/secrets/command_line.h"

#include <string.h>

#include "format/secrets/secret_names.h"

enum { STARS = 3, MAX_NESTING = 6, MAX_NAME_SIZE = 128, MAX_USER_SIZE = 1024 };

/* What the option before a word says of it. */
enum word_role { ROLE_ANY, ROLE_SECRET, ROLE_LOGIN, ROLE_SCRIPT };

/* Options that have no telling name, and mean something else to other programs. */
static const struct program_option {
	const char *program; /* how its name begins */
	const char *option;
	enum word_role role;
	bool is_joined_only; /* alone, it asks for the password on the terminal */
} program_options[] = {
	{ "curl", "-u", ROLE_LOGIN, false },	 { "curl", "--user", ROLE_LOGIN, false },
	{ "curl", "-U", ROLE_LOGIN, false },	 { "curl", "--proxy-user", ROLE_LOGIN, false },
	{ "ldap", "-w", ROLE_SECRET, false },	 { "login", "-p", ROLE_SECRET, false },
	{ "mariadb", "-p", ROLE_SECRET, true },	 { "mongo", "-p", ROLE_SECRET, false },
	{ "mysql", "-p", ROLE_SECRET, true },	 { "redis-", "-a", ROLE_SECRET, false },
	{ "sqlcmd", "-P", ROLE_SECRET, false },	 { "sshpass", "-p", ROLE_SECRET, false },
	{ "valkey-", "-a", ROLE_SECRET, false },
};

enum { PROGRAM_OPTIONS = sizeof(program_options) / sizeof(*program_options) };

/*
 * The text is read once, from left to right. It is copied down only when a secret is found, so all
 * from `kept` on is still as it was.
 */
struct secret_masker {
	char *out;
	const char *kept;
	const char *first_stars_end; /* NULL until something is hidden */
	enum word_role next;
	unsigned programs; /* a bit for each of program_options whose program has been named */
	unsigned nesting;
};

/* Some text, and within it the word that is being read. */
struct masked_word {
	const char *text, *text_end;
	const char *start, *end;
	const char *value_end; /* how far a value that begins in this word may go */
};

static bool is_one_of(char c, const char *set)
{
	while (*set && *set != c)
		set++;
	return *set;
}

static bool is_space(char c)
{
	return c == ' ' || (c >= '\t' && c <= '\r');
}

static bool is_quote(char c)
{
	return c == '"' || c == '\'';
}

static bool is_name_part(char c)
{
	return (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' ||
	       c == '-' || c == '.';
}

/* What follows `prefix` at `at`, or NULL. */
static const char *after(const char *at, const char *end, const char *prefix)
{
	for (; *prefix; prefix++, at++)
		if (at == end || *at != *prefix)
			return NULL;
	return at;
}

/* The first byte that is in `set`, or `end`. */
static const char *find(const char *at, const char *end, const char *set)
{
	while (at < end && !is_one_of(*at, set))
		at++;
	return at;
}

static void keep_until(struct secret_masker *masker, const char *end)
{
	memmove(masker->out, masker->kept, end - masker->kept);
	masker->out += end - masker->kept;
	masker->kept = end;
}

/* Returns `end`. */
static const char *hide(struct secret_masker *masker, const char *start, const char *end)
{
	size_t stars = end - start < STARS ? (size_t)(end - start) : STARS;

	keep_until(masker, start);
	memset(masker->out, '*', stars);
	masker->out += stars;
	masker->first_stars_end = masker->first_stars_end ?: masker->out;
	masker->kept = end;
	return end;
}

/* The quote that closes the one at `at`. NULL if there is none, or `at` has no quote. */
static const char *closing_quote(const char *at, const char *end)
{
	if (!is_quote(*at))
		return NULL;
	for (const char *next = at + 1; next < end; next++) {
		if (*next == *at)
			return next;
		next += *next == '\\' && *at == '"' && next + 1 < end;
	}
	return NULL;
}

/*
 * The end of a word as a shell would find it. A semicolon ends it only before a
 * space, since it may as well be part of a password in a line that no shell reads.
 */
static const char *word_end(const char *at, const char *end)
{
	for (; at < end && !is_space(*at); at++) {
		if (*at == '\\' && at + 1 < end)
			at++;
		else if (*at == ';' && (at + 1 == end || is_space(at[1])))
			break;
		else
			at = closing_quote(at, end) ?: at;
	}
	return at;
}

/* Where a walk back from `at` over the bytes of a name stops. */
static const char *name_start(const char *floor, const char *at)
{
	const char *start = at;

	while (start > floor && at - start < MAX_NAME_SIZE && is_name_part(start[-1]))
		start--;
	return start;
}

static const char *floor_of(const struct secret_masker *masker, const char *text)
{
	return masker->kept > text ? masker->kept : text;
}

/* Hide the value of a name that came after the byte `before`. Returns where to go on. */
static const char *hide_value(struct secret_masker *masker, const struct masked_word *word,
			      const char *value, char before)
{
	const char *end =
		value < word->value_end ? word->value_end : word_end(value, word->text_end);
	const char *closing = value < end ? closing_quote(value, end) : NULL;

	/* In a list, a value ends at the list's own separator. */
	if (closing && (closing + 1 == end || is_one_of(closing[1], ",;})]")))
		return hide(masker, value + 1, closing) + 1;
	if (before == '?' || before == '&')
		end = find(value, end, "&");
	else if (before == ';' && !closing)
		end = find(value, end, ";");
	return hide(masker, value, end);
}

/* NAME=VALUE or NAME: VALUE, with the sign at `sign`. Returns where to go on, or NULL. */
static const char *mask_pair(struct secret_masker *masker, const struct masked_word *word,
			     const char *sign)
{
	const char *floor = floor_of(masker, word->text), *name_end = sign, *value = sign + 1;
	bool is_header = *sign == ':', is_spaced = sign > floor && sign[-1] == ' ';

	name_end -= is_spaced;
	bool is_quoted = name_end > floor && is_one_of(name_end[-1], "\"']");

	while (name_end > floor && sign - name_end < 4 && is_one_of(name_end[-1], "\"'\\]"))
		name_end--;
	const char *name = name_start(floor, name_end), *before = name > floor ? name - 1 : " ";

	/* Not a path, a volume, a URL's scheme or a C++ scope. */
	if (is_header && ((*before == '/' && before > word->start) ||
			  (value < word->text_end && is_one_of(*value, "/:"))))
		return NULL;
	if (!pp_is_secret_name(name, name_end))
		return NULL;
	while ((is_header || is_spaced) && value < word->text_end && is_space(*value))
		value++;
	if (!is_header || is_quoted)
		return hide_value(masker, word, value, *before);
	/* A header's value has spaces in it: "Bearer TOKEN". */
	return hide(masker, value,
		    value > sign + 1 ? find(value, word->text_end, "\n") : word->value_end);
}

static bool is_port(const char *at, const char *end)
{
	const char *start = at;

	while (at < end && *at >= '0' && *at <= '9')
		at++;
	return at > start && at < end && is_one_of(*at, "/?,");
}

static const char *last_at_sign(const char *start, const char *end)
{
	while (end > start && end[-1] != '@')
		end--;
	return end > start ? end - 1 : NULL;
}

/* The user and password of a URL whose "://" is at `colon`. Returns where to go on, or NULL. */
static const char *mask_url(struct secret_masker *masker, const struct masked_word *word,
			    const char *colon)
{
	const char *user = colon + 3;
	const char *end = word->end - user > MAX_USER_SIZE ? user + MAX_USER_SIZE : word->end;
	const char *host_end = find(user, end, "/"), *password = find(user, host_end, ":[") + 1;
	const char *at_sign = last_at_sign(user, host_end);
	bool has_password = password <= (at_sign ?: host_end) && password[-1] == ':';

	/* People leave slashes and at signs in a password unescaped. */
	if (has_password && !is_port(password, end))
		at_sign = last_at_sign(password, at_sign ? find(host_end, end, "?") : end);
	if (!at_sign)
		return NULL;
	/* Over HTTP the user's name is often a token itself. */
	if (after(name_start(floor_of(masker, word->start), colon), colon, "http"))
		return hide(masker, user, at_sign);
	return has_password ? hide(masker, password, at_sign) : NULL;
}

/* USER:PASSWORD@HOST with no scheme, as database drivers take it. `colon` is the word's first. */
static const char *mask_login(struct secret_masker *masker, const struct masked_word *word,
			      const char *colon)
{
	const char *at_sign = last_at_sign(colon, find(colon, word->end, "/"));

	/* A port, a path or a protocol follows the host. An image's digest looks much the same. */
	if (!at_sign || find(at_sign, word->end, ":/(") == word->end ||
	    after(at_sign, word->end, "@sha"))
		return NULL;
	return hide(masker, colon + 1, at_sign);
}

static void note_program(struct secret_masker *masker, const struct masked_word *word)
{
	const char *name = name_start(word->start, word->end);

	for (unsigned i = 0; i < PROGRAM_OPTIONS; i++)
		if (after(name, word->end, program_options[i].program))
			masker->programs |= 1U << i;
}

/* Hide a value of that role. Returns where to go on, or NULL if nothing is hidden. */
static const char *mask_value(struct secret_masker *masker, const struct masked_word *word,
			      const char *value, enum word_role role)
{
	if (role == ROLE_LOGIN && (value = find(value, word->value_end, ":") + 1) > word->value_end)
		return NULL;
	return hide(masker, value, word->value_end);
}

/* The same, for a word that begins with a dash. */
static const char *mask_option(struct secret_masker *masker, const struct masked_word *word)
{
	for (unsigned i = 0; masker->programs >> i; i++) {
		const struct program_option *known = &program_options[i];
		const char *value = after(word->start, word->end, known->option);

		if (!(masker->programs >> i & 1) || !value)
			continue;
		if (value < word->end && (known->option[1] != '-' || *value == '='))
			return mask_value(masker, word, value, known->role);
		if (value == word->end && !known->is_joined_only) {
			masker->next = known->role;
			/* The command that sshpass runs has its own -p. */
			if (known->role == ROLE_SECRET)
				masker->programs &= ~(1U << i);
			return word->end;
		}
	}
	const char *name = name_start(word->start, word->end);

	/* The last part counts in an option such as --Db:Password. */
	if (find(word->start, word->end, "=/") == word->end && pp_is_secret_name(name, word->end))
		masker->next = ROLE_SECRET;
	else if ((word->end[-1] == 'c' && name == word->start && name[1] != '-' &&
		  word->end - name < 8) ||
		 after(word->start, word->end, "--command") == word->end)
		masker->next = ROLE_SCRIPT;
	return name == word->start ? word->end : NULL;
}

/* A password may begin with a dash, but hardly with two, or with one letter after it. */
static bool is_option(const struct masked_word *word)
{
	return *word->start == '-' && (word->value_end - word->start <= 2 || word->start[1] == '-');
}

static void mask_text(struct secret_masker *masker, const char *text, const char *end,
		      bool is_script);

/* Look at each byte of a word. Returns where to go on. */
// NOLINTNEXTLINE(misc-no-recursion): MAX_NESTING bounds it
static const char *mask_inside(struct secret_masker *masker, const struct masked_word *word,
			       bool is_script)
{
	const char *at = word->start;

	for (bool is_first_colon = true; at < word->end;) {
		const char *closing = closing_quote(at, word->end), *next = NULL;

		if (closing && masker->nesting < MAX_NESTING) {
			mask_text(masker, at + 1, closing, is_script);
			next = closing + 1;
		} else if (*at == ':' && after(at, word->end, "://")) {
			next = mask_url(masker, word, at);
		} else if (*at == ':' && is_first_colon) {
			next = mask_pair(masker, word, at) ?: mask_login(masker, word, at);
		} else if (*at == ':' || *at == '=') {
			next = mask_pair(masker, word, at);
		} else if (*at == '\\' && at + 1 < word->end) {
			next = at + 2;
		}
		is_first_colon &= next || *at != ':';
		at = next ?: at + 1;
	}
	return at;
}

// NOLINTNEXTLINE(misc-no-recursion)
static const char *mask_word(struct secret_masker *masker, const struct masked_word *word)
{
	enum word_role role = masker->next;
	const char *next = NULL;

	masker->next = ROLE_ANY;
	if ((role == ROLE_SECRET || role == ROLE_LOGIN) && !is_option(word))
		next = mask_value(masker, word, word->start, role);
	else if (*word->start == '-')
		next = mask_option(masker, word);
	else
		note_program(masker, word);
	return next ?: mask_inside(masker, word, role == ROLE_SCRIPT);
}

/*
 * An argument, or what is between two quotes. Unless it is known to be a script it may be a single
 * word with spaces in it, so a value that begins in its first word takes all of the rest.
 */
// NOLINTNEXTLINE(misc-no-recursion)
static void mask_text(struct secret_masker *masker, const char *text, const char *end,
		      bool is_script)
{
	masker->nesting++;
	for (const char *at = text; at < end;) {
		struct masked_word word = { text, end, at, word_end(at, end), end };

		if (word.end == at || after(at, word.end, "\\\n") == word.end) {
			at = word.end == at ? at + 1 : word.end;
			continue;
		}
		if (is_script || at > text)
			word.value_end = word.end;
		at = mask_word(masker, &word);
	}
	masker->nesting--;
}

size_t pp_mask_secrets(char *words, size_t size)
{
	struct secret_masker masker = { .out = words, .kept = words };

	if (size == 0)
		return 0;
	for (size_t at = 0; at < size;) {
		const char *start = words + at,
			   *end = memchr(start, '\0', size - at) ?: words + size;

		if (start == end)
			masker.next = ROLE_ANY;
		mask_text(&masker, start, end, masker.next == ROLE_SCRIPT);
		at = end - words + 1;
	}
	keep_until(&masker, words + size);
	return masker.out - words;
}

size_t pp_mask_title(char *title, size_t size)
{
	struct secret_masker masker = { .out = title, .kept = title };

	mask_text(&masker, title, title + size, false);
	return masker.first_stars_end ? (size_t)(masker.first_stars_end - title) : size;
}
