#include "cli/loopback.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/array.h"

enum { SPARE_FILES = 256 };

/* If the hard limit is too low as well, the socket that fails will say so. */
static void allow_open_files(rlim_t wanted)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < wanted) {
        limit.rlim_cur = FC_MIN(wanted, limit.rlim_max);
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

/* Returns 0, and sets errno, if it fails. */
static uint16_t hold_port(held_ports *ports)
{
    int held = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (held < 0)
        return 0;
    ports->sockets[ports->count++] = held;
    const int on = 1;
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    if (setsockopt(held, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
        bind(held, (struct sockaddr *)&address, size) != 0 ||
        getsockname(held, (struct sockaddr *)&address, &size) != 0)
        return 0;
    return ntohs(address.sin_port);
}

fc_status loopback_assign(graph *g, held_ports *ports, fc_error *error)
{
    *ports = (held_ports){.sockets = fc_zeroed(g->node_count, sizeof *ports->sockets)};
    if (!ports->sockets)
        return fc_out_of_memory(error);
    allow_open_files((rlim_t)g->node_count + SPARE_FILES);
    bool addressed = graph_has_addresses(g);
    fc_status status = FC_OK;
    for (uint32_t n = 0; n < g->node_count && status == FC_OK; n++) {
        if (g->nodes[n].role == ROLE_SWITCH || (addressed && g->nodes[n].address_count == 0))
            continue;
        uint16_t port = hold_port(ports);
        if (port == 0)
            return fc_fail_system(error, errno, "cannot find a free loopback port for '%s'",
                                  g->nodes[n].name);
        graph_clear_addresses(g, n);
        status = graph_add_address(g, n, "127.0.0.1", port, error);
    }
    return status;
}

void loopback_release(held_ports *ports)
{
    for (size_t i = 0; i < ports->count; i++)
        close(ports->sockets[i]);
    free(ports->sockets);
    *ports = (held_ports){0};
}
