/*
 * crowd IDLERS [NAME]: a thread "left" that spins in spin_left, a thread "right" in spin_right, and
 * idlers that read a pipe which stays empty. NAME is that of the last idler. It prints "ready", and
 * exits with the number on the first line of its input. If there is no input, it goes on.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static sem_t started;
static int empty[2];
static volatile unsigned long turns;

__attribute__((noipa)) static void *spin_left(void *unused)
{
	sem_post(&started);
	while (turns != 1)
		turns += 2;
	return unused;
}

__attribute__((noipa)) static void *spin_right(void *unused)
{
	sem_post(&started);
	while (turns != 3)
		turns += 4;
	return unused;
}

__attribute__((noipa)) static void *idle(void *unused)
{
	char byte;

	sem_post(&started);
	if (read(empty[0], &byte, 1) != 0) // idle's line
		abort();
	return unused;
}

static void start(void *(*work)(void *), const char *name)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 128 << 10);
	if (pthread_create(&thread, &attributes, work, NULL) != 0)
		abort();
	pthread_setname_np(thread, name);
}

int main(int argc, char **argv)
{
	int idlers = argc > 1 ? atoi(argv[1]) : 0;
	char line[16];

	if (sem_init(&started, 0, 0) != 0 || pipe(empty) != 0)
		abort();
	for (int i = 1; i <= idlers; i++)
		start(idle, i == idlers && argc > 2 ? argv[2] : "idler");
	start(spin_left, "left");
	start(spin_right, "right");
	for (int i = 0; i < idlers + 2; i++)
		sem_wait(&started);
	puts("ready");
	fflush(stdout);
	if (fgets(line, sizeof(line), stdin))
		return atoi(line);
	for (;;)
		pause();
}
