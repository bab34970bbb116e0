/* Several workers of one overlay, each with a communicator and a thread of this process. */
#ifndef TESTS_PARTY_H
#define TESTS_PARTY_H

#include <fedcomm.h>
#include <pthread.h>
#include <stdbool.h>

enum { MOST_MEMBERS = 4 };

typedef struct party party;

typedef struct {
    party *party;
    int rank, held_port;
    char key[96];
    fedcomm_t *comm;
    pthread_t thread;
    char failure[768]; /* the first check that failed */
} member;

struct party {
    int size;
    char folder[64], overlay[96];
    member members[MOST_MEMBERS];
    pthread_barrier_t barrier;
    void (*body)(member *);
};

/* Writes the keys, and an overlay that joins the ranks in a line. Opens nothing. */
void party_prepare(party *p, int size);
/* Runs `body` as every member at once, and fails the test if one of their checks did. */
void party_run(party *p, void (*body)(member *));
/* Closes what is open, and removes the files. */
void party_end(party *p);
/* Prepares, opens, runs and ends. */
void with_party(int size, void (*body)(member *));

fedcomm_config member_config(const member *m);
void member_open(member *m);
void member_close(member *m);
/* Waits for the other members to get here. */
void member_meet(member *m);

/* cmocka's assertions work on its own thread only. */
#define CHECK(m, condition) member_check((m), (condition), #condition, __LINE__)
#define CHECK_FAILS(m, call, status, phrase)                                                       \
    CHECK(m, (call) == (status) && strstr(fedcomm_last_error(), (phrase)))
void member_check(member *m, bool holds, const char *text, int line);

/* Numbers that differ by rank, position and seed; and whether they are the ranks' sum. */
int32_t *numbers_new(const member *m, size_t count, int seed);
bool numbers_are_sum(const member *m, const int32_t *numbers, size_t count, int seed);
/* One blocking all-reduce of such numbers, checked. */
void member_sum(member *m, size_t count, int seed);

#endif
