/*
 * A JIT that knows nothing of preprof. Each argument is a step:
 *
 *	map, dump=FOLDER   describe code in /tmp/perf-PID.map, appending; or in FOLDER/jit-PID.dump
 *	emit=NAME          compile a function, always at the same address
 *	quiet              the same, but do not describe it
 *	many=COUNT         compile and call that many others, named many_0 and up
 *	run=MS             spend that much CPU time under the function
 *	fork               go on in a child, and wait for it
 *	rename=FILE        put that file in the place of the map
 */
#include <elf.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

typedef void function(long argument, void (*callee)(long));

enum { SLOT_SIZE = 32, SLOTS = 1 << 20 };
#define ARENA ((uint8_t *)0x100000000)

#ifdef __aarch64__
enum { MACHINE = EM_AARCH64 };
/* stp x29, x30, [sp, -16]!; mov x29, sp; blr x1; ldp x29, x30, [sp], 16; ret */
static const uint32_t code[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0020, 0xa8c17bfd, 0xd65f03c0 };
#else
enum { MACHINE = EM_X86_64 };
/* push rbp; mov rbp, rsp; call rsi; pop rbp; ret */
static const uint8_t code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd6, 0x5d, 0xc3 };
#endif
static FILE *map, *dump;

static uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

__attribute__((noinline)) static void spin(long ns)
{
	for (uint64_t end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + ns;
	     clock_ns(CLOCK_THREAD_CPUTIME_ID) < end;)
		for (volatile int i = 0; i < 2000; i++)
			;
}

static void open_dump(const char *folder)
{
	uint32_t header[10] = { 0x4a695444, 1, sizeof(header), MACHINE, 0, getpid() };
	char path[4096];

	snprintf(path, sizeof(path), "%s/jit-%d.dump", folder, getpid());
	dump = fopen(path, "w+");
	fwrite(header, sizeof(header), 1, dump);
	fflush(dump);
	if (mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
		exit(1);
}

static function *emit(long slot, const char *name)
{
	uint8_t *at = memcpy(ARENA + slot * SLOT_SIZE, code, sizeof(code));

	__builtin___clear_cache((char *)at, (char *)at + sizeof(code));
	if (map && name)
		fprintf(map, "%p %zx %s\r\n", at, sizeof(code), name);
	if (dump && name) {
		uint64_t size = 56 + strlen(name) + 1 + sizeof(code), avma = (uintptr_t)at;
		uint64_t load[] = { size << 32, clock_ns(CLOCK_MONOTONIC),
				    getpid(),	avma,
				    avma,	sizeof(code),
				    slot };

		fwrite(load, sizeof(load), 1, dump);
		fwrite(name, strlen(name) + 1, 1, dump);
		fwrite(code, sizeof(code), 1, dump);
	}
	fflush(NULL);
	return (function *)at;
}

static void step(const char *word, const char *value)
{
	char text[64];
	int status;

	snprintf(text, sizeof(text), "/tmp/perf-%d.map", getpid());
	if (strcmp(word, "map") == 0) {
		map = fopen(text, "a");
	} else if (strcmp(word, "dump") == 0) {
		open_dump(value);
	} else if (strcmp(word, "emit") == 0 || strcmp(word, "quiet") == 0) {
		emit(0, value);
	} else if (strcmp(word, "many") == 0) {
		for (long i = 0; i < atol(value); i++) {
			snprintf(text, sizeof(text), "many_%ld", i);
			// The last of several runs for long enough to be sampled.
			emit(1 + i, text)(i > 0 && i + 1 == atol(value) ? 100000000 : 1000, spin);
		}
	} else if (strcmp(word, "run") == 0) {
		((function *)ARENA)(atol(value) * 1000000, spin);
	} else if (strcmp(word, "fork") == 0 && fork() > 0) {
		exit(wait(&status) < 0 || status != 0);
	} else if (strcmp(word, "rename") == 0) {
		rename(value, text);
	}
}

int main(int argc, char **argv)
{
	if (mmap(ARENA, SLOTS * SLOT_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) != ARENA)
		return 1;
	printf("%d\n", getpid());
	fflush(stdout);
	for (int i = 1; i < argc; i++) {
		char *value = strchr(argv[i], '=');

		if (value)
			*value++ = 0;
		step(argv[i], value);
	}
	return 0;
}
