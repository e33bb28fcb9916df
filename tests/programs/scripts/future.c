/* Exports what PHP, Ruby or Perl does, under a version that does not exist yet, and works. */
#include <stdint.h>
#include <time.h>

#if defined(AS_PHP)
#define EVALUATOR zend_call_function
char executor_globals[2048];
struct {
	uint32_t size, api;
	const char *before[3], *name, *between[6], *version;
} standard_module = { .size = 168, .api = 20990101, .name = "standard", .version = "8.98.0" };
#elif defined(AS_RUBY)
#define EVALUATOR rb_profile_frames
const int ruby_api_version[] = { 3, 98, 0 }, ruby_patchlevel = 0;
const char ruby_version[] = "3.98.0";
#else
#define EVALUATOR Perl_runops_standard
const char PL_revision = 5, PL_version = 98, PL_subversion = 0;
#endif

void EVALUATOR(void);

__attribute__((noinline)) void EVALUATOR(void)
{
	while (clock() < CLOCKS_PER_SEC / 10)
		for (volatile int i = 0; i < 100000; i++)
			;
}

int main(void)
{
	EVALUATOR();
	return 0;
}
