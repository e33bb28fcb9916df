/* Exports what a CPython does, under a version that does not exist yet, and works in its evaluator.
 */
#include <time.h>

const unsigned long Py_Version = 0x036300f0;
char _PyRuntime[4096];

const char *Py_GetVersion(void)
{
	return "3.99.0";
}

__attribute__((noinline)) int _PyEval_EvalFrameDefault(void)
{
	while (clock() < CLOCKS_PER_SEC / 10)
		continue;
	return 0;
}

int main(void)
{
	return _PyEval_EvalFrameDefault();
}
