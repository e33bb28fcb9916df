#include "outside/space/binary_copies.h"

#include <elf.h>
#include <fcntl.h>
#include <stdbool.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

struct copy_job {
	int from;
	char path[];
};

/* The ELF magic is written last, so a copy that is cut short is no ELF file. */
static bool copy(int from, int to)
{
	struct statvfs disk;
	struct stat status;
	off_t offset = SELFMAG;

	if (fstat(from, &status) != 0 || fstatvfs(to, &disk) != 0 ||
	    (uint64_t)status.st_size > disk.f_bavail * disk.f_frsize / 4 ||
	    lseek(to, offset, SEEK_SET) < 0)
		return false;
	while (offset < status.st_size)
		if (sendfile(to, from, &offset, status.st_size - offset) <= 0)
			return false;
	return pwrite(to, ELFMAG, SELFMAG, 0) == SELFMAG;
}

static void run_job(void *pointer, G_GNUC_UNUSED void *context)
{
	g_autofree struct copy_job *job = pointer;
	int to = open(job->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (to >= 0) {
		flock(to, LOCK_EX | LOCK_NB);
		if (!copy(job->from, to))
			unlink(job->path);
		close(to);
	}
	close(job->from);
}

GThreadPool *pp_binary_copier_new(void)
{
	return g_thread_pool_new(run_job, NULL, 1, true, NULL);
}

void pp_binary_copy(GThreadPool *copier, int fd, const char *path)
{
	struct copy_job *job = g_malloc(sizeof(*job) + strlen(path) + 1);

	job->from = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	g_strlcpy(job->path, path, strlen(path) + 1);
	g_thread_pool_push(copier, job, NULL);
}
