#include "cli/emulate/crossing.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"

enum { PARCELS_A_WRITE = 64 };

crossing *crossing_open(carrier *c, const hop *out, const int sockets[2])
{
    crossing *x = malloc(sizeof *x);
    if (!x) {
        close(sockets[0]);
        close(sockets[1]);
        return NULL;
    }
    const network *net = c->shaper.net;
    const hop *hops[2] = {out, &net->hops[network_find_hop(net, out->to, out->from)]};
    bool opened = true;
    for (int i = 0; i < 2; i++) {
        crossing_end *end = &x->ends[i];
        *end = (crossing_end){.whole = x, .other = &x->ends[1 - i], .socket = sockets[i]};
        opened &= shaper_open(&c->shaper, &end->sent, (uint32_t)end->socket, hops[i], end);
    }
    if (opened)
        return x;
    crossing_close(c, x);
    return NULL;
}

void crossing_close(carrier *c, crossing *x)
{
    for (int i = 0; i < 2; i++) {
        shaper_close(&c->shaper, &x->ends[i].sent);
        close(x->ends[i].socket);
    }
    free(x);
}

/* Bytes for a host that is gone are dropped. Its own last bytes, and then the news of its end, are
 * still on their way to the other. */
static void write_arrived(flow *f, crossing_end *to)
{
    struct iovec parts[PARCELS_A_WRITE];
    size_t count = 0, total = 0;
    for (parcel *p = NULL; count < PARCELS_A_WRITE && (p = flow_arrived(f, p)); count++) {
        parts[count] = (struct iovec){p->bytes + p->taken, p->length - p->taken};
        total += parts[count].iov_len;
    }
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = count};
    ssize_t written = sendmsg(to->socket, &message, MSG_NOSIGNAL);
    size_t taken = written >= 0 ? (size_t)written : errno == EAGAIN ? 0 : total;
    to->is_writable = taken == total;
    flow_take(f, taken);
}

static void hand_over(crossing_end *from)
{
    crossing_end *to = from->other;
    for (parcel *p;
         !from->is_finished && to->is_writable && (p = flow_arrived(&from->sent, NULL));) {
        from->is_finished = p->length == 0;
        if (from->is_finished)
            shutdown(to->socket, SHUT_WR);
        else
            write_arrived(&from->sent, to);
    }
}

static bool take_in(carrier *c, crossing_end *from)
{
    for (size_t room; from->is_readable && !from->has_ended && (room = flow_room(&from->sent));) {
        size_t wanted = FC_MIN(room, sizeof c->buffer);
        ssize_t result = recv(from->socket, c->buffer, wanted, 0);
        if (result < 0 && errno == EAGAIN) {
            from->is_readable = false;
            break;
        }
        size_t length = result > 0 ? (size_t)result : 0;
        from->has_ended = length == 0;
        /* A short read has emptied the socket, but for an end that follows the bytes. */
        from->is_readable = length == wanted || from->has_hung_up;
        c->bytes += (double)length;
        c->reads++;
        if (!shaper_put(&c->shaper, &from->sent, c->buffer, length, clock_now()))
            return false;
    }
    return true;
}

bool crossing_pump(carrier *c, crossing_end *from)
{
    hand_over(from);
    return take_in(c, from);
}
