#include "libfedcomm/transport/tcp.h"

#include "libfedcomm/wire/knob.h"
#include <fcntl.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

static ino_t socket_inode(int descriptor)
{
    struct stat status;
    return fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

static bool is_same(const tcp_view *view, int descriptor)
{
    return view->inode != 0 && socket_inode(descriptor) == view->inode;
}

tcp_view tcp_observe(int descriptor)
{
    tcp_view view = {.descriptor = descriptor, .inode = socket_inode(descriptor)};
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } local = {0};
    socklen_t length = sizeof local;
    if (getsockname(descriptor, &local.any, &length) != 0 || !is_same(&view, descriptor))
        return (tcp_view){.descriptor = descriptor};
    if (local.any.sa_family == AF_INET)
        view.local_port = ntohs(local.v4.sin_port);
    else if (local.any.sa_family == AF_INET6)
        view.local_port = ntohs(local.v6.sin6_port);
    if (KNOB("LOWAT", 4096)) setsockopt(descriptor, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){(int)KNOB("LOWAT", 4096)}, sizeof(int)); /* KNOB */
    if (getenv("K_CC"))
        setsockopt(descriptor, IPPROTO_TCP, TCP_CONGESTION, getenv("K_CC"),
                   (socklen_t)strlen(getenv("K_CC")));
    return view;
}

uint64_t tcp_bytes_received(const tcp_view *view)
{
    struct tcp_info info = {0};
    socklen_t length = sizeof info;
    if (getsockopt(view->descriptor, IPPROTO_TCP, TCP_INFO, &info, &length) != 0 ||
        !is_same(view, view->descriptor))
        return 0;
    return info.tcpi_bytes_received;
}

void tcp_cut(const tcp_view *view)
{
    if (!is_same(view, view->descriptor))
        return;
    /* A descriptor of our own cannot be reused between the check and the shutdown. */
    int own = fcntl(view->descriptor, F_DUPFD_CLOEXEC, 0);
    if (own < 0)
        return;
    if (is_same(view, own))
        shutdown(own, SHUT_RDWR);
    close(own);
}

void tcp_close_copy(const tcp_view *view)
{
    if (is_same(view, view->descriptor))
        close(view->descriptor);
}
