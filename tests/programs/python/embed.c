/* Usage: embed LIBPYTHON SOURCE. Loads CPython with dlopen, and runs the source on a second thread.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

static void *python;

static void *run_script(void *source)
{
	((void (*)(void))dlsym(python, "Py_Initialize"))();
	((int (*)(const char *))dlsym(python, "PyRun_SimpleString"))(source);
	((void (*)(void))dlsym(python, "Py_Finalize"))();
	return NULL;
}

int main(int count, char **words)
{
	pthread_t thread;

	python = count == 3 ? dlopen(words[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
	if (!python) {
		fprintf(stderr, "%s\n", dlerror() ?: "wrong arguments");
		return 1;
	}
	return pthread_create(&thread, NULL, run_script, words[2]) || pthread_join(thread, NULL);
}
