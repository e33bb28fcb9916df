/*
 * Starts a runtime as a program other than its own launcher would, and has it run Chain.
 *
 *	embeds java|mono LIBRARY MILLISECONDS
 *
 * With -DLINKED the JVM is the one that it was linked with.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

/* A function of a JNI table, by its index in the specification. */
#define JNI(env, index, ...) ((void *(*)(void ***, ...))(*(env))[index])(env, __VA_ARGS__)

enum { FIND_CLASS = 6, GET_STATIC_METHOD = 113, CALL_STATIC_VOID = 141 };
enum { NEW_STRING = 167, NEW_ARRAY = 172 };

int JNI_CreateJavaVM(void **vm_ret, void ****env_ret, void *arguments);

static int run_java(void *library, const char *milliseconds)
{
	struct {
		const char *text;
		void *more;
	} options[] = { { "-Djava.class.path=.", NULL }, { "-Xbatch", NULL } };
	struct {
		int version, count;
		void *options;
		char ignores_unknown;
	} arguments = { 0x10008, 2, options, 0 };
	void *vm, ***env;
#ifdef LINKED
	__typeof__(JNI_CreateJavaVM) *create = JNI_CreateJavaVM;

	(void)library;
#else
	__typeof__(JNI_CreateJavaVM) *create = dlsym(library, "JNI_CreateJavaVM");
#endif
	int result = create(&vm, &env, &arguments);

	if (result != 0)
		return -result;
	void *class = JNI(env, FIND_CLASS, "Chain");
	void *words = JNI(env, NEW_ARRAY, 1, JNI(env, FIND_CLASS, "java/lang/String"),
			  JNI(env, NEW_STRING, milliseconds));

	JNI(env, CALL_STATIC_VOID, class,
	    JNI(env, GET_STATIC_METHOD, class, "main", "([Ljava/lang/String;)V"), words);
	return 0;
}

static int run_mono(void *library, char *milliseconds)
{
	void *(*start)(const char *) = dlsym(library, "mono_jit_init");
	void (*configure)(const char *) = dlsym(library, "mono_config_parse");
	void *(*load)(void *, const char *) = dlsym(library, "mono_domain_assembly_open");
	int (*run)(void *, void *, int, char **) = dlsym(library, "mono_jit_exec");

	configure(NULL);
	void *domain = start("Chain.exe");

	return run(domain, load(domain, "Chain.exe"), 2, (char *[]){ "Chain.exe", milliseconds });
}

int main(int argc, char **argv)
{
	void *library = argc == 4 ? dlopen(argv[2], RTLD_NOW | RTLD_GLOBAL) : NULL;

	if (!library) {
		fprintf(stderr, "%s\n", dlerror());
		return 1;
	}
	return strcmp(argv[1], "java") == 0 ? run_java(library, argv[3])
					    : run_mono(library, argv[3]);
}
