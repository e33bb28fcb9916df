/* The host unmounts a /proc that the sampler has been reading.
 * user: root
 * launch: unshare --mount --mount-proc
 * sampled: main;work
 */
#include "host.h"
#include <sys/mount.h>
FRAME void work(void)
{
	BURN(200);
}
int main(void)
{
	work();
	REQUIRE(umount("/proc") == 0);
	work();
	return 0;
}
