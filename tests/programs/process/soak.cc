/*
 * Threads, forks, execs, dlopen, exceptions and signals, all at once, for the seconds given.
 * Fails if a part stops making progress or if memory keeps growing.
 */
#include "host.h"
#include <atomic>
#include <spawn.h>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

static std::atomic<bool> is_over;
static char *program;

FRAME static void throw_from(int depth)
{
	std::string guard(40, 'x');

	if (depth == 0)
		throw std::runtime_error(guard);
	throw_from(depth - 1);
}

static void exceptions(long turn)
{
	try {
		throw_from(int(turn % 50));
	} catch (const std::runtime_error &error) {
		REQUIRE(error.what()[0] == 'x');
	}
}

static void *wait_for_cancel(void *none)
{
	pause();
	return none;
}

static void threads(long turn)
{
	std::thread worker([turn] {
		TIMES(turn % 64 * 20000)
			__asm__ volatile("");
	});
	pthread_t victim = start(wait_for_cancel);

	REQUIRE(pthread_cancel(victim) == 0 && pthread_join(victim, nullptr) == 0);
	worker.join();
}

static void plugins(long turn)
{
	static char block[1 << 14];
	void *zlib = dlopen("libz.so.1", RTLD_NOW);

	REQUIRE(zlib);
	auto checksum =
		reinterpret_cast<long (*)(long, const char *, unsigned)>(dlsym(zlib, "adler32"));

	REQUIRE(checksum(1, block, turn % sizeof block) % 65536 == 1 && dlclose(zlib) == 0);
}

static void children(long turn)
{
	char *words[] = { program, nullptr };
	pid_t child = 0;

	if (turn % 3 == 0)
		REQUIRE(posix_spawn(&child, program, nullptr, nullptr, words, environ) == 0);
	else if ((child = fork()) == 0) {
		BURN(turn % 7);
		_exit(turn % 3 == 1 ? 0 : execv(program, words));
	}
	reap(child);
	REQUIRE(usleep(100000) == 0);
}

static void on_usr1(int number)
{
	TIMES(number * 2000L)
		__asm__ volatile("");
}

static void signals(long turn)
{
	sigset_t all, old;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	raise(SIGUSR1);
	REQUIRE(usleep(turn % 300) == 0);
	pthread_sigmask(SIG_SETMASK, &old, nullptr);
}

static long resident_kb()
{
	FILE *status = fopen("/proc/self/status", "r");
	char line[200];
	long kb = 0;

	while (fgets(line, sizeof line, status))
		if (strncmp(line, "RssAnon:", 8) == 0)
			kb = strtol(line + 8, nullptr, 10);
	fclose(status);
	return kb;
}

int main(int count, char **words)
{
	enum { CHECKS = 10, ALLOWED_GROWTH_KB = 2048 };
	static void (*const parts[])(long) = { exceptions, threads,  threads,
					       plugins,	   children, signals };
	static std::atomic<long> turns[std::size(parts)];
	long seen[std::size(parts)] = {}, settled_kb = 0;
	std::vector<std::thread> all;

	if (count < 2)
		return 0;
	program = words[0];
	signal(SIGUSR1, on_usr1);
	TIMES(long(std::size(parts)))
		all.emplace_back([turn_] {
			while (!is_over)
				parts[turn_](turns[turn_]++);
		});
	for (int check = 1; check <= CHECKS; check++) {
		REQUIRE(poll(nullptr, 0, int(strtod(words[1], nullptr) * 1000 / CHECKS)) == 0);
		printf("%3d%%  %ld kB  turns:", check * 100 / CHECKS, resident_kb());
		for (size_t part = 0; part < std::size(parts); part++) {
			for (int tries = 0; turns[part] == seen[part]; tries++)
				REQUIRE(tries < 300 && usleep(100000) == 0);
			printf(" %ld", seen[part] = turns[part]);
		}
		puts("");
		fflush(stdout);
		settled_kb = check <= CHECKS / 2 ? resident_kb() : settled_kb;
	}
	REQUIRE(resident_kb() < settled_kb + ALLOWED_GROWTH_KB);
	is_over = true;
	for (std::thread &thread : all)
		thread.join();
	return 0;
}
