#include "preload/sampler/disk/brokered.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "format/control/broker.h"
#include "format/hash.h"
#include "format/text.h"
#include "preload/blocking/run_folder.h"
#include "preload/blocking/sys.h"
#include "preload/signal_safe/state/process.h"

/* Once the broker has ended, any user can take its name, and must get nothing. */
static bool connect_to_root(long fd)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	struct ucred peer = { .uid = UINT32_MAX };
	socklen_t size = sizeof(peer);

	pp_format(address.sun_path + 1, sizeof(address.sun_path) - 1, PP_BROKER_PREFIX "%.*s",
		  PP_BROKER_NAME_DIGITS, pp_process.run_key);
	return pp_sys(connect, fd, &address,
		      offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address.sun_path + 1)) ==
		       0 &&
	       pp_sys(getsockopt, fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == 0;
}

static bool send_request(long fd, struct pp_piece_id piece)
{
	struct pp_broker_request request = { .run_hash = pp_hash_text(pp_run_folder_path()),
					     .piece = piece };

	memcpy(request.key, pp_process.run_key + PP_BROKER_NAME_DIGITS, sizeof(request.key));
	return pp_sys(sendto, fd, &request, sizeof(request), MSG_NOSIGNAL, NULL, 0) ==
	       sizeof(request);
}

static long receive_file(long fd)
{
	struct pollfd answer = { .fd = (int)fd, .events = POLLIN };
	struct timespec patience = { .tv_sec = 3 };
	_Alignas(struct cmsghdr) char byte, control[CMSG_SPACE(sizeof(int))];
	struct msghdr message = { .msg_iov = &(struct iovec){ &byte, 1 },
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };
	int file = -1;

	if (pp_sys(ppoll, &answer, 1, &patience, NULL, 0) != 1 ||
	    pp_sys(recvmsg, fd, &message, MSG_CMSG_CLOEXEC) != 1)
		return -1;
	const struct cmsghdr *rights = CMSG_FIRSTHDR(&message);

	if (rights && rights->cmsg_type == SCM_RIGHTS && rights->cmsg_len == CMSG_LEN(sizeof(file)))
		memcpy(&file, CMSG_DATA(rights), sizeof(file));
	return file;
}

long pp_brokered_create(struct pp_piece_id piece)
{
	if (strlen(pp_process.run_key ?: "") != PP_BROKER_NAME_DIGITS + PP_BROKER_KEY_DIGITS)
		return -1;
	long fd = pp_sys(socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0)
		return -1;
	long file = connect_to_root(fd) && send_request(fd, piece) ? receive_file(fd) : -1;

	pp_sys(close, fd);
	return file;
}
