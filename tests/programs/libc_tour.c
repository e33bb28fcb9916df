/* Goes through many parts of a C library in few instructions, to be single-stepped. */
#define _GNU_SOURCE 1
#include <fnmatch.h>
#include <glob.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <regex.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static char text[200];
static void *volatile block;
static volatile double number = 1.5;

static int compare(const void *a, const void *b)
{
	return atoi(*(char *const *)a) - atoi(*(char *const *)b);
}

static void handle(int signal)
{
	kill(getpid(), signal - SIGUSR1);
}

static void say_goodbye(void)
{
	fputs("", stdout);
}

static void *work(void *none)
{
	block = malloc(300000);
	free(block);
	raise(SIGUSR1);
	poll(NULL, 0, 1);
	return none;
}

static void use_text(void)
{
	const char *words[] = { "3", "1", "4", "2" };
	time_t now = time(NULL);
	regex_t pattern;
	glob_t found;
	char word[8];

	qsort(words, 4, sizeof(*words), compare);
	snprintf(text, sizeof(text), "%s %5d %x %.3f %g %c", words[0], 42, 42, number, 1e10, 'c');
	if (sscanf(text, "%7s %*d %*x %*f", word) == 1)
		number = strtod("2.5e3", NULL) + pow(number, 1.1) + sin(number);
	strftime(text, sizeof(text), "%F %T %a", gmtime(&now));
	if (regcomp(&pattern, "b*c", REG_EXTENDED) == 0) {
		number = regexec(&pattern, "abc", 0, NULL, 0) + fnmatch("*.c", "a.c", 0);
		regfree(&pattern);
	}
	if (glob("/dev/null", 0, NULL, &found) == 0)
		globfree(&found);
}

int main(void)
{
	FILE *file = fopen("/dev/null", "w");
	pthread_t thread;

	atexit(say_goodbye);
	signal(SIGUSR1, handle);
	use_text();
	fprintf(file, "%s\n", text);
	fclose(file);
	block = realloc(strdup(text), 5000);
	free(block);
	pthread_create(&thread, NULL, work, NULL);
	pthread_join(thread, NULL);
	if (vfork() == 0)
		_exit(0);
	wait(NULL);
	return 0;
}
