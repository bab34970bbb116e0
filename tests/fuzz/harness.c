/* libFuzzer's entry points. Each run has the same random numbers and clock, so that a finding can
 * be replayed, and no run waits for real time. */
#define _GNU_SOURCE /* memfd_create */
#include <poll.h>
#include <sodium.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/random.h"
#include "fuzz.h"
#include "libfedcomm/wire/block.h"
#include "topology/import.h"
#include "topology/overlay.h"

typedef struct {
    const char *name;
    fuzz_target *run;
    int variant;
    int brief_runs;
    bool reads_text;
} target;

static const target targets[] = {
    {"overlay", fuzz_overlay, 0, 1000, true},
    {"token", fuzz_token, 0, 1000, false},
    {"key", fuzz_key, 0, 1000, true},
    {"setting", fuzz_setting, 0, 1000, true},
    {"tasks", fuzz_tasks, 0, 1000, true},
    {"import-gml", fuzz_import, IMPORT_GML, 1000, true},
    {"import-graphml", fuzz_import, IMPORT_GRAPHML, 1000, true},
    {"import-dot", fuzz_import, IMPORT_DOT, 1000, true},
    {"import-json", fuzz_import, IMPORT_JSON, 1000, true},
    {"import-edges", fuzz_import, IMPORT_EDGES, 1000, true},
    {"import-matrix", fuzz_import, IMPORT_MATRIX, 1000, true},
    {"import-slurm", fuzz_import, IMPORT_SLURM, 1000, true},
    {"import-hostfile", fuzz_import, IMPORT_HOSTFILE, 1000, true},
    {"schedule", fuzz_schedule, 0, 1000, true},
    {"costs", fuzz_costs, 0, 500, true},
    {"scenario", fuzz_scenario, 0, 500, true},
    {"job", fuzz_job, 0, 1000, true},
    {"qaplib", fuzz_qaplib, 0, 1000, true},
    {"model", fuzz_model, 0, 60, false},
    {"frame", fuzz_frame, 0, 1000, false},
    {"bulletin", fuzz_bulletin, 0, 1000, false},
    {"handshake", fuzz_group, GROUP_HANDSHAKE, 60, false},
    {"engine", fuzz_group, GROUP_PLAIN, 40, false},
    {"elastic", fuzz_group, GROUP_ELASTIC, 12, false},
    {"guest", fuzz_group, GROUP_GUEST, 8, false},
    {"round", fuzz_round, 0, 400, false},
    {"probe", fuzz_probe, 0, 40, false},
    {"proxy", fuzz_proxy, 0, 1000, false},
    {"zmtp", fuzz_zmtp, 0, 1000, false},
    {"rendezvous", fuzz_rendezvous, 0, 1000, false},
    {"letters", fuzz_letters, 0, 20, false},
    {"status", fuzz_status, 0, 1000, true},
};

enum { LOOKS_A_SECOND = 250 };

fc_error complaint;
static const target *chosen;
static unsigned long long runs, taken;
static _Thread_local fc_random chance = {1};
static _Atomic uint64_t looks;

void fuzz_fail(const char *file, int line, const char *what)
{
    fprintf(stderr, "%s:%d: %s\n", file, line, what);
    abort();
}

bool is_taken(fc_status status)
{
    if (status == FC_OK)
        return true;
    bool is_plain = *complaint.text;
    for (const char *c = complaint.text; *c; c++)
        is_plain &= (unsigned char)*c >= ' ' && *c != 0x7f;
    if (!is_plain || complaint.status != status || status == FC_MEMORY)
        fuzz_fail(__FILE__, __LINE__, complaint.text);
    return false;
}

char *sample_string(sample s)
{
    char *text = strndup(s.text, s.length);
    REQUIRE(text);
    return text;
}

const char *sample_file(sample s)
{
    static char path[32];
    static int file = -1;
    if (file < 0) {
        file = memfd_create("sample", 0);
        REQUIRE(fchmod(file, S_IRUSR | S_IWUSR) == 0);
        snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    }
    REQUIRE(pwrite(file, s.text, s.length, 0) == (ssize_t)s.length);
    REQUIRE(ftruncate(file, (off_t)s.length) == 0);
    return path;
}

FILE *scroll_open(scroll *s)
{
    s->file = open_memstream(&s->text, &s->length);
    REQUIRE(s->file);
    return s->file;
}

sample scroll_close(scroll *s)
{
    REQUIRE(fclose(s->file) == 0);
    return (sample){s->text, s->length, 0};
}

FILE *nowhere(void)
{
    static FILE *file;
    file = file ? file : fopen("/dev/null", "we");
    REQUIRE(file);
    return file;
}

const network *usual_network(void)
{
    static const char text[] =
        "{fedcomm: 1, nodes: [{name: a, bandwidth: 300Mbit}, {name: b}, {name: c},"
        " {name: r, role: relay}, {name: g, role: aggregator}, {name: s, role: switch}],"
        " links: [{between: [a, b], latency: 5ms}, {between: [b, r], bandwidth: 50Mbit},"
        " {between: [r, c]}, {between: [a, s]}, {between: [c, s]}, {between: [g, s]}]}";
    static graph g;
    static network net;
    if (!net.graph) {
        REQUIRE_OK(overlay_parse(text, strlen(text), "the usual overlay", &g, &complaint));
        REQUIRE_OK(network_build(&g, &net, &complaint));
    }
    return &net;
}

void fuzz_rewind(void)
{
    chance.state = 1;
    looks = 0;
    complaint = (fc_error){0};
}

void fuzz_pass_time(double seconds)
{
    looks += (uint64_t)(seconds * LOOKS_A_SECOND);
}

WRAP(int, poll, (struct pollfd * polled, nfds_t count, int milliseconds))
{
    (void)milliseconds;
    return __real_poll(polled, count, 0);
}

/* A pool's spare room and reuse would hide mistakes from AddressSanitizer. */
WRAP(block *, block_new, (block_pool * pool, size_t length))
{
    (void)pool;
    block *b = malloc(sizeof *b + length);
    if (b)
        *b = (block){.references = 1, .size_class = BLOCK_CLASSES, .length = length};
    return b;
}

WRAP(int, clock_gettime, (clockid_t clock, struct timespec *now))
{
    if (clock != CLOCK_MONOTONIC)
        return __real_clock_gettime(clock, now);
    uint64_t count = ++looks;
    *now = (struct timespec){(time_t)(1000 + count / LOOKS_A_SECOND),
                             (long)(count % LOOKS_A_SECOND) * (1000000000 / LOOKS_A_SECOND)};
    return 0;
}

static uint32_t draw_word(void)
{
    return (uint32_t)fc_random_next(&chance);
}

static void draw_buffer(void *const buffer, const size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)buffer)[i] = (uint8_t)draw_word();
}

static void conclude(void)
{
    fprintf(stderr, "stat::taken: %llu\n", taken);
    if (taken == 0 && runs > 2)
        _exit(EXIT_FAILURE);
}

/* A smaller quarantine touches fewer fresh pages, and shorter stacks are quicker to note. */
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "quarantine_size_mb=32:malloc_context_size=8";
}

int LLVMFuzzerInitialize(const int *count, char ***arguments);
int LLVMFuzzerInitialize(const int *count, char ***arguments)
{
    static const char option[] = "--target=";
    static randombytes_implementation repeatable = {.random = draw_word, .buf = draw_buffer};
    const char *given = *count > 1 ? (*arguments)[1] : "";
    for (const target *t = targets; t < targets + FC_COUNT(targets); t++) {
        if (strncmp(given, option, strlen(option)) == 0 && !strcmp(given + strlen(option), t->name))
            chosen = t;
        if (strcmp(given, "--list") == 0)
            printf("%s %d\n", t->name, t->brief_runs);
    }
    if (strcmp(given, "--list") == 0)
        exit(EXIT_SUCCESS);
    if (!chosen)
        fuzz_fail(__FILE__, __LINE__, "the first argument must be --list or --target=NAME");
    /* A failed check of the engine's test world must end the run as a finding. */
    REQUIRE(setenv("CMOCKA_TEST_ABORT", "1", 1) == 0);
    REQUIRE(randombytes_set_implementation(&repeatable) == 0 && sodium_init() >= 0);
    usual_network();
    return atexit(conclude);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    fuzz_rewind();
    runs++;
    sample s = {(const char *)bytes, length, chosen->variant};
    bool is_good = chosen->run(s);
    taken += is_good;
    if (is_good && chosen->reads_text)
        remember_good_text(s);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t length, size_t most, unsigned seed);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t length, size_t most, unsigned seed)
{
    return chosen->reads_text ? mutate_words(bytes, length, most, seed)
                              : LLVMFuzzerMutate(bytes, length, most);
}
