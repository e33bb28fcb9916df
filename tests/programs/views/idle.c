/* Says that it has started, and waits until its input is closed. */
#include <unistd.h>

static __attribute__((noinline)) int wait_for_input(void)
{
	char byte;

	return write(STDOUT_FILENO, "\n", 1) != 1 || read(STDIN_FILENO, &byte, 1) < 0;
}

int main(void)
{
	return wait_for_input();
}
