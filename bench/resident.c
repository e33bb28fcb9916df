/* Preloaded, it prints the process's resident memory that no file backs, as the program ends. */
#include <stdio.h>

__attribute__((destructor)) static void print_memory(void)
{
	FILE *status = fopen("/proc/self/status", "r");
	long total_kb = 0, kb;
	char line[256];

	while (fgets(line, sizeof(line), status)) {
		if (sscanf(line, "RssAnon: %ld", &kb) == 1 ||
		    sscanf(line, "RssShmem: %ld", &kb) == 1)
			total_kb += kb;
	}
	fclose(status);
	fprintf(stderr, "anonymous_kb=%ld\n", total_kb);
}
