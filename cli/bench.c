#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "algos/algorithm.h"
#include "base/units.h"
#include "cli/bench_measure.h"
#include "cli/command.h"
#include "libfedcomm/engine/descriptor.h"

static const char help[] =
    "usage: fedcomm bench COLLECTIVE [options]\n\n"
    "Runs as every worker: times allreduce or alltoall over a range of sizes, out of place and in\n"
    "place, and checks every element. Rank 0 prints nccl-tests' columns.\n\n"
    "  -b, --min-bytes SIZE   of one worker's whole buffer (default 4)\n"
    "  -e, --max-bytes SIZE   (default 16MiB)\n"
    "  -f, --factor N         from one size to the next (default 4)\n"
    "  -n, --iterations N     timed calls for each size (default: what fits in a quarter second)\n"
    "  -d, --type TYPE        f16, bf16, f32 (default), f64, i8, u8, i32 or i64\n"
    "      --algo NAME        see `fedcomm plan --list` (default: $FEDCOMM_ALGO, or auto)\n"
    "      --json             print one JSON object instead\n\n"
    "examples:\n"
    "  fedcomm run -n 4 -- fedcomm bench allreduce\n"
    "  fedcomm run --overlay sites.yaml -- fedcomm bench alltoall -b 1MiB -e 64MiB --json\n"
    "  FEDCOMM_OVERLAY=overlay.yaml FEDCOMM_KEY=paris.key fedcomm bench allreduce --algo ring\n";

typedef struct {
    bench_case shape;
    bench_setup setup;
    uint64_t min_bytes, max_bytes, factor;
    bool json;
} bench;

enum { OUT_OF_PLACE, IN_PLACE, PLACES };

static uint64_t buffer_bytes(const bench_case *c)
{
    return c->count * collective_buffer_blocks(c->kind, c->ranks) * element_size(c->type);
}

/* What nccl-tests multiplies by to get the rate on each worker's link in a ring or full mesh. */
static double bus_factor(const bench_case *c)
{
    return (c->kind == COLLECTIVE_ALLREDUCE ? 2.0 : 1.0) * (c->ranks - 1) / c->ranks;
}

static void print_head(const bench *b)
{
    const bench_case *c = &b->shape;
    if (b->json) {
        printf("{\"collective\": \"%s\", \"type\": \"%s\", \"workers\": %u, \"results\": [",
               collective_name(c->kind), element_name(c->type), c->ranks);
        return;
    }
    printf("# fedcomm %s: %s among %u workers, encrypted\n#%58s%37s\n", fedcomm_version(),
           collective_name(c->kind), c->ranks, "out-of-place", "in-place");
    printf("#%11s %11s %5s %6s %5s", "size", "count", "type", "redop", "root");
    for (int place = 0; place < PLACES; place++)
        printf(" %10s %8s %8s %6s", "time", "algbw", "busbw", "#wrong");
    printf("  algorithm\n#%11s %11s %18s", "(B)", "(elements)", "");
    for (int place = 0; place < PLACES; place++)
        printf(place == 0 ? " %10s %8s %8s       " : " %10s %8s %8s\n", "(us)", "(GB/s)", "(GB/s)");
}

static void print_row(const bench *b, const bench_result *results, bool first)
{
    static const char *const places[] = {"out_of_place", "in_place"};
    const bench_case *c = &b->shape;
    if (b->json)
        printf("%s{\"bytes\": %" PRIu64 ", \"count\": %" PRIu64 ", \"algorithm\": \"%s\"",
               first ? "" : ", ", buffer_bytes(c), c->count, results[0].algorithm);
    else
        printf("%12" PRIu64 " %11" PRIu64 " %5s %6s %5d", buffer_bytes(c), c->count,
               element_name(c->type), c->kind == COLLECTIVE_ALLREDUCE ? "sum" : "none", -1);
    for (int place = 0; place < PLACES; place++) {
        const bench_result *r = &results[place];
        double bandwidth = (double)buffer_bytes(c) / r->seconds;
        if (b->json)
            printf(", \"%s\": {\"seconds\": %.6g, \"bandwidth\": %.6g, \"wrong\": %" PRIu64 "}",
                   places[place], r->seconds, bandwidth, r->wrong);
        else
            printf(" %10.1f %8.4f %8.4f %6" PRIu64, r->seconds * 1e6, bandwidth / 1e9,
                   bandwidth * bus_factor(c) / 1e9, r->wrong);
    }
    if (b->json)
        putchar('}');
    else
        printf("  %s\n", results[0].algorithm);
    fflush(stdout);
}

static int sweep(bench *b, void *first_buffer, void *second_buffer)
{
    bench_case *c = &b->shape;
    c->count = 1;
    uint64_t bytes_per_count = buffer_bytes(c), wrong = 0, rows = 0;
    if (c->rank == 0)
        print_head(b);
    for (uint64_t bytes = b->min_bytes; bytes <= b->max_bytes;
         bytes = bytes ? bytes * b->factor : 1) {
        if (rows > 0 && bytes / bytes_per_count == c->count)
            continue;
        c->count = bytes / bytes_per_count;
        bench_result results[PLACES];
        for (int place = 0; place < PLACES; place++) {
            b->setup.send = first_buffer;
            b->setup.recv = place == IN_PLACE ? first_buffer : second_buffer;
            if (bench_measure(&b->setup, c, &results[place]) != FEDCOMM_OK)
                return complain("%s", fedcomm_last_error());
            wrong += results[place].wrong;
        }
        if (c->rank == 0)
            print_row(b, results, rows == 0);
        rows++;
    }
    if (c->rank == 0)
        fputs(b->json ? "]}\n" : wrong == 0 ? "# every result was right\n" : "", stdout);
    return wrong == 0 ? EXIT_SUCCESS : complain("%" PRIu64 " elements were wrong", wrong);
}

static int run_bench(bench *b)
{
    void *first = malloc(b->max_bytes + 1), *second = malloc(b->max_bytes + 1);
    int status;
    if (!first || !second) {
        status = complain("no memory for two buffers of %s", format_size(b->max_bytes).text);
    } else if (fedcomm_open(&b->setup.comm, NULL) != FEDCOMM_OK) {
        status = complain("%s", fedcomm_last_error());
    } else {
        b->shape.rank = (uint32_t)fedcomm_rank(b->setup.comm);
        b->shape.ranks = (uint32_t)fedcomm_size(b->setup.comm);
        status = sweep(b, first, second);
        fedcomm_close(b->setup.comm);
    }
    free(first);
    free(second);
    return status;
}

static fc_status parse_number(const char *text, uint64_t least, uint64_t most, uint64_t *number,
                              fc_error *error)
{
    char *end;
    *number = strtoull(text, &end, 10);
    if (end > text && !*end && *number >= least && *number <= most)
        return FC_OK;
    return fc_fail(error, FC_INVALID, "\"%s\" is not a number from %" PRIu64 " to %" PRIu64, text,
                   least, most);
}

static fc_status parse_type(const char *text, element_type *type, fc_error *error)
{
    for (*type = 0; *type < ELEMENT_TYPE_COUNT; ++*type) {
        if (strcmp(text, element_name(*type)) == 0)
            return FC_OK;
    }
    return fc_fail(error, FC_INVALID, "there is no type \"%s\"", text);
}

static fc_status take_option(bench *b, int option, fc_error *error)
{
    uint64_t iterations = 0;
    fc_status status = FC_OK;
    if (option == 'b' || option == 'e')
        status = parse_size(optarg, option == 'b' ? &b->min_bytes : &b->max_bytes, error);
    else if (option == 'f')
        status = parse_number(optarg, 2, 1024, &b->factor, error);
    else if (option == 'd')
        status = parse_type(optarg, &b->shape.type, error);
    else if (option == 'n' &&
             (status = parse_number(optarg, 1, 1000000, &iterations, error)) == FC_OK)
        b->setup.iterations = (uint32_t)iterations;
    else if (option == 'a')
        status = algorithm_check_name(b->setup.algorithm = optarg, error);
    b->json |= option == 'j';
    return status;
}

int command_bench(int argc, char **argv)
{
    static const struct option options[] = {{"min-bytes", required_argument, NULL, 'b'},
                                            {"max-bytes", required_argument, NULL, 'e'},
                                            {"factor", required_argument, NULL, 'f'},
                                            {"iterations", required_argument, NULL, 'n'},
                                            {"type", required_argument, NULL, 'd'},
                                            {"algo", required_argument, NULL, 'a'},
                                            {"json", no_argument, NULL, 'j'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    bench b = {.shape.type = ELEMENT_F32, .min_bytes = 4, .max_bytes = UINT64_MAX, .factor = 4};
    fc_error error;
    for (int option; (option = getopt_long(argc, argv, ":hb:e:f:n:d:", options, NULL)) != -1;) {
        if (option == 'h') {
            fputs(help, stdout);
            return EXIT_SUCCESS;
        }
        if (option == ':' || option == '?')
            return complain_of_option(option, argv, options);
        if (take_option(&b, option, &error) != FC_OK)
            return complain_of_usage("bench", "%s", error.text);
    }
    if (argc - optind != 1 || !collective_from_name(argv[optind], &b.shape.kind))
        return complain_of_usage("bench", "bench takes one collective: allreduce or alltoall");
    if (b.setup.algorithm && strcmp(b.setup.algorithm, "auto") != 0 &&
        !algorithm_find(b.shape.kind, b.setup.algorithm))
        return complain_of_usage("bench", "%s has no algorithm '%s'", argv[optind],
                                 b.setup.algorithm);
    if (b.max_bytes == UINT64_MAX)
        b.max_bytes = b.min_bytes > 16 << 20 ? b.min_bytes : 16 << 20;
    if (b.min_bytes > b.max_bytes)
        return complain_of_usage("bench", "--min-bytes is above --max-bytes");
    if (b.max_bytes > MOST_BUFFER_BYTES)
        return complain_of_usage("bench", "a buffer can be at most 64 TiB");
    return run_bench(&b);
}
