/* What is masked in a command line, and what is not. */
#include <glib.h>

#include "format/readers/nettrace.h"
#include "tests/fuzz/secrets.c" // NOLINT(bugprone-suspicious-include)
#include "tests/unit/support/testing.h"
#include "tests/unit/support/trace_writer.h"

/* A bar stands between two arguments. What is between < and > must become stars, and no more. */
static const char *const lines[] = {
	"app|--password=<hunter2>|input.csv",
	"app|--api-token|<hunter2>|input.csv",
	"app|--PaSsWoRd|<two words>|-secret|<-dashed>|--KEY=<a b;c&d>",
	"app|--password|--verbose|--token|-v|--secret||kept",
	"app|--password=<a>|--password=<ab>|--password=",
	"java|-Djavax.net.ssl.trustStorePassword=<x y z>|-Dapi.key=<abc>|-storepass|<abc>|a.jar",
	"env|PGPASSWORD=<abc>|GH_TOKEN=<abc>|MYSQL_PWD=<abc>|SECRETKEY=<abc>|PWD=/srv|OLDPWD=/",
	"app|--apiKey|<abc>|--accessKeyId=<abc>|--client_secret2=<abc>|--clé-key=<héllo>",
	"env|NO_REPLY_PASSWORD=<abc>|TOKEN_ACCOUNT=<abc>|app|--use-token|<abc>|--max-new-tokens|9",
	"docker|run|--env=DB_PASSWORD=<a b>|-e|TOKEN=<abc>|-v|secrets:/run|a/token:1|a:1@sha256:ff",
	"dotnet|/password:<abc>|-p:Password=<abc>|--Db:Password|<abc>",
	"sh|-c|TOKEN=<abc> make all; app --password <'a b'> -v && b --key=\"<x y>\" out",
	"bash|-ec|export SECRET=<a\\ b>; run\tPASS=<abc>\nnext --token \\\n <abc> last",
	"sh|-c|ssh h \"app --password=<abc> 'x' '--token=<a b>' in\" out",
	"sh|-c|app '--password' <'abc'> it's --key <abc>",
	"su|-c|sh -c 'KEY=<abc> app' done",
	"app --title --password <abc> --port 80",
	"psql|postgres://app:<hunter2>@db/shop|redis://:<p@s/s>@h|amqp://a:<b/c#d>@h/v",
	"git|clone|https://<ghp_abc>@host/a.git|--url=http://<me:abc>@host:80/x",
	"curl|https://host/a?page=2&access_token=<abc>&n=1|http://h/?key=<abc>",
	"app|app:<abc>@tcp(db:3306)/shop|Server=db;Password=<a b>;Port=1",
	"psql|host=db password=<abc> user=app|user=app password = <abc> port=1",
	"curl|-H|Authorization: <Bearer abc>|-HX-Api-Key:<abc>|--header=cookie: <a=b; c=d>|url",
	"sh|-c|curl -H \"authorization: <Basic abc>\" -H 'Accept: a' url",
	"curl|-d|{\"user\": \"me\", \"password\": \"<a b>\", \"token\":\"<abc>\"}|url",
	"sh|-c|curl -d \"{\\\"password\\\":<\\\"abc\\\"}>\" url",
	"/usr/bin/mysql|-uroot|-p<abc>|-p|shop",
	"sshpass|-p|<abc>|ssh|-p|22|host",
	"curl|-u|me:<abc>|--user=me:<abc>|-ume:<abc>|--user-agent|a:b|-u|me",
	"redis-cli|-a|<abc>|ping",
	"app|--token-file|t.txt|--password-stdin|me|--no-password|db|--max-tokens=9|--keyFile=a",
	"app|--keyboard|us|--tokenizer=bpe|--monkey=1|--author|me|--passes=3|--bypass|x|--keep|2",
	"grep|password|notes.txt|token|src/key.c|Token::next|-p|1|-u|1:1|-a|x",
	"ssh|git@host:a/b|ssh://git@host/a|postgres://app@db:5432/x|http://h:80/@me|http://[::1]/@",
	"cc|-c|key.c|-DKEYWORDS=1|-Wl,-z,now|-o|key.o",
};

static char *masked(const char *line)
{
	char *words = g_strdelimit(g_strdup(line), "|", '\0');
	size_t size = pp_mask_secrets(words, strlen(line) + 1);

	for (size_t i = 0; i + 1 < size; i++)
		words[i] = (char)(words[i] ?: '|');
	return words;
}

START_TEST(secrets_are_masked_and_the_rest_stays)
{
	g_autoptr(GString) given = g_string_new(NULL), want = g_string_new(NULL);
	const char *secret = NULL;

	for (const char *at = lines[_i]; *at; at++) {
		if (*at == '<' || *at == '>') {
			secret = *at == '<' ? at : NULL;
			continue;
		}
		g_string_append_c(given, *at);
		if (!secret || at - secret <= 3)
			g_string_append_c(want, secret ? '*' : *at);
	}
	g_autofree char *once = masked(given->str), *twice = masked(once);

	ck_assert_str_eq(once, want->str);
	ck_assert_str_eq(twice, want->str);
}
END_TEST

static GString *random_line(GRand *random, size_t parts)
{
	static const char *const pieces[] = {
		"--", "-",   "password", "Key",	 "=",	":",	 " ",  "\"",	"'",
		"\\", "://", "@",	 "/",	 "abc", "mysql", "-p", "curl ", "-u",
		"-c", ";",   "&",	 "http", "\n",	"|",	 "]",
	};
	GString *line = g_string_new(NULL);

	while (parts-- > 0)
		g_string_append(line, pieces[g_rand_int(random) % G_N_ELEMENTS(pieces)]);
	return line;
}

START_TEST(any_line_only_loses_bytes_to_stars)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);

	for (int round = 0; round < 5000; round++) {
		g_autoptr(GString) line = random_line(random, round % 40);

		g_strdelimit(line->str, "|", '\0');
		LLVMFuzzerTestOneInput((const uint8_t *)line->str, line->len + round % 2);
	}
}
END_TEST

START_TEST(no_argument_before_it_lets_a_secret_through)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);

	for (int round = 0; round < 5000; round++) {
		g_autoptr(GString) line = random_line(random, round % 20);

		g_string_append(line, "|--token|hunter2|PASSWORD=hunter2|x://a:hunter2@b");
		g_autofree char *result = masked(line->str);

		ck_assert_msg(!strstr(result, "hunter2"), "%s", line->str);
	}
}
END_TEST

static const struct {
	const char *given, *want;
} runtime_lines[] = {
	{ "/bin/app é.dll --token a b", "/bin/app é.dll --token ***" },
	{ "app --key=abcdef -v", "app --key=***      " },
	{ "app --key-file a é", "app --key-file a é" },
};

START_TEST(the_runtimes_own_line_is_masked_from_its_first_secret)
{
	struct pp_trace_writer writer = pp_trace_begin(4);

	writer.is_plain = _i % 2;
	pp_trace_event(&writer, 1, "Microsoft-DotNETCore-EventPipe", 1, "sss",
		       runtime_lines[_i / 2].given, "Linux", "x64");
	g_autoptr(GBytes) bytes = pp_trace_end(&writer);
	struct pp_bytes file = { g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes) };
	struct pp_cursor rest = pp_cursor_over(file.data, file.size);
	struct pp_nettrace_block block;
	uint32_t version = 0;

	while (pp_nettrace_take_block(&rest, file.size - rest.left, &version, &block) ==
	       PP_NETTRACE_GOT_BLOCK)
		pp_nettrace_mask_secrets(&block);
	g_autoptr(pp_nettrace) trace = pp_nettrace_parse(file, NULL);
	struct pp_cursor payload = pp_nettrace_payload(pp_nettrace_event(trace, 0));
	g_autofree char *line = pp_nettrace_text(&payload), *system = pp_nettrace_text(&payload);

	ck_assert_str_eq(line, runtime_lines[_i / 2].want);
	ck_assert_str_eq(system, "Linux");
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(tests, secrets_are_masked_and_the_rest_stays, 0, G_N_ELEMENTS(lines));
	tcase_add_loop_test(tests, any_line_only_loses_bytes_to_stars, 0, 4);
	tcase_add_loop_test(tests, no_argument_before_it_lets_a_secret_through, 0, 4);
	tcase_add_loop_test(tests, the_runtimes_own_line_is_masked_from_its_first_secret, 0,
			    2 * G_N_ELEMENTS(runtime_lines));
}
