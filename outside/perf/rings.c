#include "outside/perf/rings.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { LEAST_BYTES = 128 << 10, MOST_BYTES = 4 << 20, BYTES_FOR_ALL = 16 << 20 };

/* The kernel lets any user lock this much for each CPU. */
enum { FREE_BYTES = 512 << 10 };

/* A sample takes its whole room in the ring, however little of a stack there is. */
enum { MOST_STACK_BYTES = 65528, LEAST_SAMPLES = 16 };

struct perf_event_attr pp_perf_base_attr(void)
{
	return (struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
					 .size = PERF_ATTR_SIZE_VER5,
					 .config = PERF_COUNT_SW_DUMMY,
					 .disabled = 1,
					 .exclude_kernel = 1,
					 .exclude_hv = 1,
					 .use_clockid = 1,
					 .clockid = CLOCK_MONOTONIC };
}

int pp_perf_open(struct perf_event_attr *attr, pid_t tid, int cpu)
{
	return (int)syscall(SYS_perf_event_open, attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static size_t mapped_size(const struct pp_perf_rings *rings)
{
	return sysconf(_SC_PAGESIZE) + rings->size;
}

static void unmap_all(struct pp_perf_rings *rings)
{
	for (unsigned i = 0; i < rings->count; i++) {
		if (rings->each[i].page)
			munmap(rings->each[i].page, mapped_size(rings));
		rings->each[i].page = NULL;
	}
}

static bool map_all(struct pp_perf_rings *rings)
{
	for (unsigned i = 0; i < rings->count; i++) {
		void *page = mmap(NULL, mapped_size(rings), PROT_READ | PROT_WRITE, MAP_SHARED,
				  rings->each[i].fd, 0);

		if (page == MAP_FAILED) {
			unmap_all(rings);
			return false;
		}
		rings->each[i].page = page;
	}
	return true;
}

void pp_perf_rings_free(struct pp_perf_rings *rings)
{
	unmap_all(rings);
	for (unsigned i = 0; i < rings->count; i++) {
		close(rings->each[i].fd);
		g_free(rings->each[i].joined);
		g_free(rings->each[i].next);
	}
	g_free(rings->each);
	g_free(rings);
}

/* Each belongs to an event of our own thread that counts nothing, and so outlasts any process. */
static bool open_all(struct pp_perf_rings *rings)
{
	int cpus = (int)sysconf(_SC_NPROCESSORS_CONF);

	rings->each = g_new0(struct pp_perf_ring, cpus);
	for (int cpu = 0; cpu < cpus; cpu++) {
		struct perf_event_attr attr = pp_perf_base_attr();
		int fd = pp_perf_open(&attr, 0, cpu);

		if (fd >= 0)
			rings->each[rings->count++] =
				(struct pp_perf_ring){ .cpu = cpu,
						       .fd = fd,
						       .joined = g_malloc(UINT16_MAX),
						       .next = g_new0(struct pp_perf_record, 1) };
		else if (errno != ENODEV) /* it is offline */
			return false;
	}
	return rings->count > 0;
}

struct pp_perf_rings *pp_perf_rings_new(void)
{
	struct pp_perf_rings *rings = g_new0(struct pp_perf_rings, 1);
	bool is_open = open_all(rings);

	for (rings->size = MOST_BYTES; is_open && rings->size >= LEAST_BYTES; rings->size /= 2) {
		if ((rings->size * rings->count <= BYTES_FOR_ALL || rings->size <= FREE_BYTES) &&
		    map_all(rings)) {
			rings->stack_size = MIN(rings->size / LEAST_SAMPLES, MOST_STACK_BYTES);
			return rings;
		}
	}
	int cause = errno;

	pp_perf_rings_free(rings);
	errno = cause;
	return NULL;
}

static const uint8_t *data_of(const struct pp_perf_ring *ring)
{
	return (const uint8_t *)ring->page + ring->page->data_offset;
}

/* Read the record at the tail, if there is one. Headers are aligned, so none wraps around. */
static void peek(struct pp_perf_ring *ring, size_t ring_size)
{
	size_t at = ring->tail % ring_size;
	const uint8_t *bytes = data_of(ring) + at;
	struct perf_event_header header;

	ring->next_size = 0;
	if (ring->tail >= ring->head)
		return;
	memcpy(&header, bytes, sizeof(header));
	ring->next_size = MAX(header.size, sizeof(header));
	if (at + header.size > ring_size) {
		memcpy(ring->joined, bytes, ring_size - at);
		memcpy(ring->joined + (ring_size - at), data_of(ring),
		       at + header.size - ring_size);
		bytes = ring->joined;
	}
	pp_perf_record_parse((struct pp_bytes){ bytes, header.size }, ring->next);
}

static struct pp_perf_ring *with_oldest(struct pp_perf_rings *rings, uint64_t until_ns)
{
	struct pp_perf_ring *oldest = NULL;

	for (struct pp_perf_ring *ring = rings->each; ring < rings->each + rings->count; ring++) {
		if (ring->next_size > 0 && ring->next->time_ns < until_ns) {
			oldest = ring;
			until_ns = ring->next->time_ns;
		}
	}
	return oldest;
}

void pp_perf_rings_drain(struct pp_perf_rings *rings, uint64_t until_ns,
			 void (*take)(const struct pp_perf_record *record, void *context),
			 void *context)
{
	for (struct pp_perf_ring *ring = rings->each; ring < rings->each + rings->count; ring++) {
		ring->head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
		peek(ring, rings->size);
	}
	for (struct pp_perf_ring *ring; (ring = with_oldest(rings, until_ns));) {
		take(ring->next, context);
		ring->tail += ring->next_size;
		__atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
		peek(ring, rings->size);
	}
}
