/*
 * A callback event loop whose profile says which request each callback served.
 *
 *	cc -O2 -g event_loop.c -o event_loop
 *	preprof record -- ./event_loop
 *	preprof report --tree
 *	preprof report --tree --physical
 *
 * Uploads and downloads both have their blocks checksummed, three for every one. On the thread's
 * own stack the checksums have nothing under them but the loop.
 */
#include <preprof.h>
#include <stdio.h>
#include <stdlib.h>

enum { QUEUE_SIZE = 16, BLOCK_WORDS = 100000 };

typedef void callback(void *argument);

static struct event {
	callback *function;
	void *argument;
	preprof_task task;
} queue[QUEUE_SIZE];
static size_t queue_head, queue_tail;

static void post(preprof_task task, callback *function, void *argument)
{
	if (queue_tail - queue_head == QUEUE_SIZE)
		abort();
	queue[queue_tail++ % QUEUE_SIZE] = (struct event){ function, argument, task };
}

static void run_loop(void)
{
	while (queue_head != queue_tail) {
		struct event event = queue[queue_head++ % QUEUE_SIZE];

		preprof_task_resume(event.task);
		event.function(event.argument);
		preprof_task_suspend();
	}
}

/* An asynchronous operation: it is a child of the task that starts it, and calls that back. */
struct checksum {
	uint64_t value;
	struct event done;
};

static void checksum_block(void *argument)
{
	struct checksum *checksum = argument;

	for (uint64_t i = 0; i < BLOCK_WORDS; i++)
		checksum->value = (checksum->value ^ i) * 0x100000001b3;
	post(checksum->done.task, checksum->done.function, checksum->done.argument);
	preprof_task_complete(preprof_task_current());
}

static void start_checksum(struct checksum *checksum, callback *done, void *argument)
{
	checksum->done = (struct event){ done, argument, preprof_task_current() };
	post(preprof_task_create("checksum", checksum->done.task), checksum_block, checksum);
}

struct transfer {
	long blocks_left;
	struct checksum checksum;
};

static void transfer_next_block(void *argument)
{
	struct transfer *transfer = argument;

	if (transfer->blocks_left-- > 0)
		start_checksum(&transfer->checksum, transfer_next_block, transfer);
	else
		preprof_task_complete(preprof_task_current());
}

int main(int argc, char **argv)
{
	long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 2000;
	struct transfer upload = { 0 }, download = { 0 };

	for (long i = 0; i < rounds; i++) {
		upload.blocks_left = 3;
		download.blocks_left = 1;
		post(preprof_task_create("upload", 0), transfer_next_block, &upload);
		post(preprof_task_create("download", 0), transfer_next_block, &download);
		run_loop();
	}
	printf("%016llx\n", (unsigned long long)(upload.checksum.value ^ download.checksum.value));
	return 0;
}
