/* What comes over plain TCP. Nothing is dialled: each connection is a pair of sockets, whose far
 * end has said all of the sample and hung up. */
#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agents/check/zmtp.h"
#include "base/clock.h"
#include "fuzz.h"
#include "libfedcomm/host/rendezvous/line.h"
#include "libfedcomm/host/rendezvous/meeting.h"
#include "libfedcomm/host/rendezvous/sockets.h"
#include "libfedcomm/transport/proxy.h"

enum { MOST_CONNECTIONS = 4, RANKS = 3 };

static sample said;
static int far_ends[MOST_CONNECTIONS];
static size_t connections;

static int connection_that_says(const char *bytes, size_t length)
{
    int ends[2];
    REQUIRE(connections < MOST_CONNECTIONS);
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    REQUIRE(write(ends[1], bytes, length) >= 0);
    far_ends[connections++] = ends[1];
    return ends[0];
}

static int connection_that_ends(void)
{
    int near = connection_that_says(said.text, said.length);
    REQUIRE(shutdown(far_ends[connections - 1], SHUT_WR) == 0);
    return near;
}

static void hang_up(void)
{
    while (connections > 0)
        close(far_ends[--connections]);
}

WRAP(int, stream_connect, (stream * s, const char *host, uint16_t port))
{
    (void)host, (void)port;
    s->socket = connection_that_ends();
    return 0;
}

bool fuzz_proxy(sample s)
{
    static const char *const proxies[] = {"socks5://proxy.invalid:1", "http://u:p@proxy.invalid:1",
                                          "socks5://u:p@proxy.invalid:1"};
    bool any_connects = false;
    said = s;
    for (size_t i = 0; i < FC_COUNT(proxies); i++) {
        proxy p;
        close_reason reason = CLOSED_BROKEN;
        stream to = {.socket = -1, .until = clock_now() + 100};
        REQUIRE_OK(proxy_parse(proxies[i], &p, &complaint));
        if (proxy_connect(&p, &to, &(parsed_address){"peer.invalid", 7400}, &reason, &complaint))
            any_connects = true;
        else
            REQUIRE(!is_taken(complaint.status) && reason >= CLOSED_PROXY_UNREACHABLE);
        stream_close(&to);
        hang_up();
    }
    return any_connects;
}

/* What `fedcomm check` hears, as a dialler and as a listener. */
bool fuzz_zmtp(sample s)
{
    bool any_enters = false;
    said = s;
    for (int listens = 0; listens < 2; listens++) {
        stream to = {.socket = connection_that_ends(), .until = clock_now() + 100};
        zmtp_hello hello = {.user = "check"};
        zmtp_message message;
        bool has_entered = zmtp_greet(&to, listens) == 0 &&
                           (listens ? zmtp_hear_hello(&to, &hello) == 0 && zmtp_admit(&to) == 0
                                    : zmtp_enter(&to, &hello) == 0);
        REQUIRE(strlen(hello.user) < sizeof hello.user && hello.pass.length <= UINT8_MAX);
        if (has_entered && zmtp_receive(&to, &message) == 0)
            REQUIRE(zmtp_send(&to, message.bytes, message.length) == 0);
        any_enters |= has_entered;
        stream_close(&to);
        hang_up();
    }
    return any_enters;
}

/* Callers know the secret, and lines stay unsealed, so that the sample reaches what lies behind. */
WRAP(bool, knock_is_good, (const uint8_t *secret, const uint8_t *knock))
{
    return knock[0] != 0 || __real_knock_is_good(secret, knock);
}

WRAP(bool, line_take_keys,
     (line * l, const uint8_t *secret, const uint8_t *knock, const uint8_t *challenge,
      bool is_ours))
{
    (void)l, (void)secret, (void)knock, (void)challenge, (void)is_ours;
    return true;
}

WRAP(int, socket_dial, (const parsed_address *to, double deadline))
{
    (void)to, (void)deadline;
    return connection_that_ends();
}

WRAP(int, socket_listen, (const parsed_address *at))
{
    (void)at;
    return connection_that_says("!", 1); /* so it always seems to have a caller */
}

/* Each caller says one half of the sample. */
WRAP(int, socket_accept, (int listener))
{
    (void)listener;
    size_t half = said.length / 2;
    errno = EAGAIN;
    return connections < RANKS ? connection_that_says(said.text + (connections - 1) * half, half)
                               : -1;
}

bool fuzz_rendezvous(sample s)
{
    bool any_meets = false;
    said = s;
    for (uint32_t rank = 0; rank < 2; rank++) {
        roster_entry entries[RANKS] = {0};
        meeting m = {.place = {rank, RANKS, "RANK", "SIZE"},
                     .venue = {"127.0.0.1", 1},
                     .own.address = {"own.invalid", 1},
                     .deadline = clock_now() + (rank == 0 ? 0.1 : 0),
                     .roster = entries};
        graph g = {0};
        any_meets |= (rank == 0 ? meeting_hold : meeting_attend)(&m, &complaint) == FC_OK &&
                     is_taken(roster_to_graph(entries, RANKS, &g, &complaint));
        graph_free(&g);
        hang_up();
    }
    return any_meets;
}
