#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include "libfedcomm/transport/guard.h"
#include "memory_cap.h"
#include "testing.h"

/* Every one is false. Returns how many were checked. */
static int offer_passes(guard *g, double from, double seconds, int a_second)
{
    int checked = 0;
    for (int i = 0; i < seconds * a_second; i++) {
        double now = from + (double)i / a_second;
        if (guard_may_check_pass(g, now)) {
            guard_count_refusal(g, now);
            checked++;
        }
    }
    return checked;
}

static void false_passes_are_checked_only_so_fast(void **state)
{
    (void)state;
    guard g = {0};
    assert_int_equal(offer_passes(&g, 100, 10, 4000), 40000);
    /* A second's worth may come at once, however long it has been quiet. */
    assert_in_range(offer_passes(&g, 1000, 10, 100000), 11 * 4096 - 2, 11 * 4096 + 2);
    assert_true(guard_may_check_pass(&g, 1010.001));
}

typedef struct {
    int dialler, acceptor;
    guarded_socket *watched;
} caller;

static caller call_in(guard *g, double now)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    caller c = {.dialler = socket(AF_INET, SOCK_STREAM, 0)};
    assert_true(bind(listener, (struct sockaddr *)&address, length) == 0 &&
                listen(listener, 1) == 0 &&
                getsockname(listener, (struct sockaddr *)&address, &length) == 0 &&
                connect(c.dialler, (struct sockaddr *)&address, length) == 0);
    c.acceptor = accept(listener, NULL, NULL);
    close(listener);
    c.watched = guard_add(g, tcp_observe(c.acceptor), true, now);
    assert_non_null(c.watched);
    return c;
}

static void hang_up(const caller *c)
{
    close(c->dialler);
    close(c->acceptor);
}

/* They are read, as by ZeroMQ, but never make a whole message. */
static void send_unfinished(const caller *c, size_t count)
{
    static char bytes[16 << 10];
    for (size_t piece; (piece = count < sizeof bytes ? count : sizeof bytes) > 0; count -= piece) {
        assert_int_equal(send(c->dialler, bytes, piece, 0), piece);
        assert_int_equal(recv(c->acceptor, bytes, piece, MSG_WAITALL), piece);
    }
}

static void one_byte_past_its_backlog_cuts_a_connection(void **state)
{
    (void)state;
    const size_t limits[] = {4 << 10, 256 << 10, 48 << 20};
    for (uint32_t stage = 0; stage < 3; stage++) {
        guard g = {.most_strangers = 1};
        caller c = call_in(&g, 0);
        c.watched->connection = stage; /* past the gate unless 0 */
        if (stage == 2)
            guard_trust(&g, c.watched);
        send_unfinished(&c, limits[stage]);
        assert_true(guard_patrol(&g, 1) && !c.watched->cut);
        send_unfinished(&c, 1);
        assert_true(guard_patrol(&g, 2) && c.watched->cut);
        hang_up(&c);
        guard_free(&g);
    }
}

static void strangers_may_be_only_so_many_and_stay_only_so_long(void **state)
{
    (void)state;
    guard g = {.most_strangers = 2};
    caller past_gate = call_in(&g, 0), oldest_before = call_in(&g, 0);
    past_gate.watched->connection = 1;
    caller latest = call_in(&g, 5);
    assert_true(guard_patrol(&g, 10) && oldest_before.watched->cut && !past_gate.watched->cut);
    assert_true(guard_patrol(&g, 10.1) && past_gate.watched->cut && !latest.watched->cut);
    hang_up(&past_gate);
    hang_up(&oldest_before);
    hang_up(&latest);
    guard_free(&g);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(false_passes_are_checked_only_so_fast),
        cmocka_unit_test(one_byte_past_its_backlog_cuts_a_connection),
        cmocka_unit_test(strangers_may_be_only_so_many_and_stay_only_so_long),
    };
    return cmocka_run_group_tests(tests, cap_memory, uncap_memory);
}
