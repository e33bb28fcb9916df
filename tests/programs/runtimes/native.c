/* The native end of each runtime's call chain. Every call burns about two milliseconds of CPU. */
#include <stddef.h>
#include <time.h>

static long cpu_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* Returns the thread's CPU time in milliseconds. */
__attribute__((noinline)) int native_spin(void)
{
	for (long end_us = cpu_us() + 2000; cpu_us() < end_us;)
		for (volatile int i = 0; i < 50000; i++)
			;
	return cpu_us() / 1000;
}

int native_call_back(int (*callback)(void))
{
	return callback();
}

int Java_Chain_spin(void *env, void *class, int times)
{
	(void)env, (void)class;
	return times ? native_spin() : 0;
}

__attribute__((noinline)) int native_wait(void)
{
	return nanosleep(&(struct timespec){ .tv_nsec = 400000000 }, NULL) + 1;
}

int Java_Traces_spin(void *env, void *class, int times)
{
	(void)env, (void)class;
	for (int i = 0; i < times; i++)
		native_spin();
	return times < 0 ? native_wait() + 1 : 0;
}

/* Its unwind table says that the return address is where none can be. */
__asm__(".pushsection .text\n"
	".globl Java_Traces_spinLost\n"
	".type Java_Traces_spinLost, @function\n"
	"Java_Traces_spinLost:\n"
	".cfi_startproc\n"
#ifdef __aarch64__
	"	stp xzr, xzr, [sp, -32]!\n"
	"	stp x19, x30, [sp, 16]\n"
	".cfi_def_cfa_offset 16\n"
	".cfi_offset x30, -8\n"
	"	mov w19, w2\n"
	"1:	bl native_spin\n"
	"	subs w19, w19, 1\n"
	"	b.ne 1b\n"
	"	ldp x19, x30, [sp, 16]\n"
	"	add sp, sp, 32\n"
#else
	"	push $0\n"
	"	push $0\n"
	"	push %rdx\n"
	".cfi_def_cfa_offset 16\n"
	"1:	call native_spin@PLT\n"
	"	decl (%rsp)\n"
	"	jnz 1b\n"
	"	add $24, %rsp\n"
#endif
	"	ret\n"
	".cfi_endproc\n"
	".size Java_Traces_spinLost, . - Java_Traces_spinLost\n"
	".popsection\n");

/* Node-API, whose binary interface is stable. */
int napi_create_int32(void *env, int value, void **result) __attribute__((weak));
int napi_create_function(void *env, const char *name, size_t length, void *(*call)(void *, void *),
			 void *data, void **result) __attribute__((weak));

static void *node_spin(void *env, void *info)
{
	void *result;

	(void)info;
	napi_create_int32(env, native_spin(), &result);
	return result;
}

void *napi_register_module_v1(void *env, void *exports)
{
	napi_create_function(env, "spin", 4, node_spin, NULL, &exports);
	return exports;
}
