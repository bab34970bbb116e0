#include "party.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "libfedcomm/security/keys.h"
#include "testing.h"

/* Bound but not listening, so that the port stays free for the member alone. */
static uint16_t hold_port(member *m)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    const int on = 1;
    m->held_port = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(bind(m->held_port, (struct sockaddr *)&address, size), 0);
    assert_int_equal(setsockopt(m->held_port, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on), 0);
    assert_int_equal(getsockname(m->held_port, (struct sockaddr *)&address, &size), 0);
    return ntohs(address.sin_port);
}

static void add_member(party *p, int rank, FILE *overlay)
{
    member m = {.party = p, .rank = rank};
    snprintf(m.key, sizeof m.key, "%s/w%d.key", p->folder, rank);
    key_pair key;
    fc_error error;
    assert_ok(security_init(&error), error);
    key_generate(&key);
    assert_ok(key_file_write(m.key, &key, &error), error);
    fprintf(overlay, "  - {name: w%d, address: \"127.0.0.1:%u\", key: \"%s\"}\n", rank,
            hold_port(&m), key_to_base64(key.public_key).text);
    p->members[rank] = m;
}

void party_prepare(party *p, int size)
{
    *p = (party){.size = size, .folder = "/tmp/fedcomm-api-XXXXXX"};
    assert_non_null(mkdtemp(p->folder));
    snprintf(p->overlay, sizeof p->overlay, "%s/overlay.yaml", p->folder);
    FILE *overlay = fopen(p->overlay, "w");
    assert_non_null(overlay);
    fputs("fedcomm: 1\nnodes:\n", overlay);
    for (int rank = 0; rank < size; rank++)
        add_member(p, rank, overlay);
    for (int rank = 1; rank < size; rank++)
        fprintf(overlay, "%s  - {between: [w%d, w%d]}\n", rank == 1 ? "links:\n" : "", rank - 1,
                rank);
    assert_int_equal(fclose(overlay), 0);
    pthread_barrier_init(&p->barrier, NULL, (unsigned)size);
}

static void *run_member(void *argument)
{
    member *m = argument;
    m->party->body(m);
    return NULL;
}

void party_run(party *p, void (*body)(member *))
{
    p->body = body;
    for (member *m = p->members; m < p->members + p->size; m++)
        assert_int_equal(pthread_create(&m->thread, NULL, run_member, m), 0);
    for (member *m = p->members; m < p->members + p->size; m++)
        pthread_join(m->thread, NULL);
    for (member *m = p->members; m < p->members + p->size; m++) {
        if (*m->failure)
            fail_msg("rank %d, %s", m->rank, m->failure);
    }
}

void party_end(party *p)
{
    party_run(p, member_close);
    for (member *m = p->members; m < p->members + p->size; m++) {
        close(m->held_port);
        unlink(m->key);
    }
    unlink(p->overlay);
    rmdir(p->folder);
    pthread_barrier_destroy(&p->barrier);
}

void with_party(int size, void (*body)(member *))
{
    party p;
    party_prepare(&p, size);
    party_run(&p, member_open);
    party_run(&p, body);
    party_end(&p);
}

fedcomm_config member_config(const member *m)
{
    return (fedcomm_config){.size = sizeof(fedcomm_config),
                            .overlay = m->party->overlay,
                            .key = m->key,
                            .connect_timeout = 60,
                            .peer_timeout = 60,
                            .stall_timeout = 60};
}

void member_open(member *m)
{
    fedcomm_config config = member_config(m);
    CHECK(m, fedcomm_open(&m->comm, &config) == FEDCOMM_OK);
    CHECK(m, fedcomm_rank(m->comm) == m->rank && fedcomm_size(m->comm) == m->party->size);
}

void member_close(member *m)
{
    CHECK(m, fedcomm_close(m->comm) == FEDCOMM_OK);
    m->comm = NULL;
}

void member_meet(member *m)
{
    pthread_barrier_wait(&m->party->barrier);
}

void member_check(member *m, bool holds, const char *text, int line)
{
    if (!holds && !*m->failure)
        snprintf(m->failure, sizeof m->failure, "line %d: %.200s (last error: %s)", line, text,
                 fedcomm_last_error());
}

static int32_t number(int rank, size_t index, int seed)
{
    return (int32_t)(index % 100003) * (rank + 1) + seed;
}

int32_t *numbers_new(const member *m, size_t count, int seed)
{
    int32_t *numbers = calloc(count + 1, sizeof *numbers);
    if (!numbers)
        abort();
    for (size_t i = 0; i < count; i++)
        numbers[i] = number(m->rank, i, seed);
    return numbers;
}

bool numbers_are_sum(const member *m, const int32_t *numbers, size_t count, int seed)
{
    for (size_t i = 0; i < count; i++) {
        int32_t sum = 0;
        for (int rank = 0; rank < m->party->size; rank++)
            sum += number(rank, i, seed);
        if (numbers[i] != sum)
            return false;
    }
    return true;
}

void member_sum(member *m, size_t count, int seed)
{
    int32_t *x = numbers_new(m, count, seed);
    CHECK(m, fedcomm_allreduce(m->comm, x, x, count, FEDCOMM_I32, FEDCOMM_SUM, NULL) == FEDCOMM_OK);
    CHECK(m, numbers_are_sum(m, x, count, seed));
    free(x);
}

/* ThreadSanitizer calls this. It cannot see the atomics that order libzmq's own accesses. And
 * socket_inode is there to ask of a descriptor that libzmq may have closed, and anybody reused. */
__attribute__((visibility("default"))) const char *__tsan_default_suppressions(void);
const char *__tsan_default_suppressions(void)
{
    return "called_from_lib:libzmq.so\nrace:^socket_inode$\n";
}
