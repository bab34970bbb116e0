#include <errno.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "agents/fields.h"
#include "agents/probe/probe.h"
#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/flags.h"
#include "topology/json_text.h"

#define SHORTEST_TRIAL 0.03
#define LONGEST_TRIAL 600.0
enum { MOST_NAMED_HOPS = 8 };

static const char help[] =
    "usage: fedcomm probe [--overlay FILE] [--key FILE] [--output FILE] [--trial TIME] [--json]\n\n"
    "Measures the links of an overlay, finds what they share, and prints an overlay that says so.\n"
    "Run it on every host at once, in place of its trainer or agent. It fills the links.\n\n"
    "      --overlay FILE   default: $FEDCOMM_OVERLAY\n"
    "      --key FILE       says which node this is; default: $FEDCOMM_KEY\n"
    "  -o, --output FILE    write the overlay there, and not to standard output\n"
    "      --trial TIME     the least that one measurement lasts (300ms); the first worker's "
    "counts\n"
    "      --json           print the findings and every measurement as one object\n\n"
    "examples:\n"
    "  fedcomm probe --overlay overlay.yaml --key paris.key --output measured.yaml\n"
    "  fedcomm probe --trial 5s --json > measurements.json\n";

static void show_progress(size_t done, size_t expected, double seconds_left)
{
    remark("%zu of about %zu trials, about %s left", done, expected,
           format_duration(seconds_left).text);
}

static void remark_on_sets(const json_t *sets, const char *what)
{
    for (size_t i = 0; i < json_array_size(sets); i++) {
        const json_t *names = json_array_get(sets, i);
        if (json_array_size(names) < 2)
            continue;
        fprintf(stderr, "fedcomm: %s:", what);
        for (size_t j = 0; j < json_array_size(names); j++) {
            const char *name = json_string_value(json_array_get(names, j));
            fprintf(stderr, " %s", name ? name : "");
        }
        fputc('\n', stderr);
    }
}

static void remark_on_trials(const json_t *trials)
{
    size_t hops = 0, spoilt = 0, unsteady = 0;
    for (size_t i = 0; i < json_array_size(trials); i++) {
        const json_t *trial = json_array_get(trials, i), *flows = json_object_get(trial, "flows");
        bool is_alone = strcmp(field_text(trial, "purpose"), "alone") == 0, is_bound = false;
        for (size_t j = 0; j < json_array_size(flows); j++) {
            const json_t *flow = json_array_get(flows, j);
            if (!json_is_true(json_object_get(flow, "cpu_bound")))
                continue;
            is_bound = true;
            if (is_alone && ++hops <= MOST_NAMED_HOPS)
                remark("a full processor held %s to %s at %s; the link may be faster",
                       field_text(flow, "from"), field_text(flow, "to"),
                       format_rate(json_number_value(json_object_get(flow, "bandwidth"))).text);
        }
        spoilt += is_bound && !is_alone;
        unsteady += !is_bound && !json_is_true(json_object_get(trial, "steady"));
    }
    if (hops > MOST_NAMED_HOPS)
        remark("the same goes for %zu more, which --json lists", hops - MOST_NAMED_HOPS);
    if (spoilt > 0)
        remark("a processor was full in %zu joint trial%s, so a shared link may have been missed",
               spoilt, text_plural(spoilt));
    if (unsteady > 0)
        remark("%zu trial%s did not settle; a longer --trial may help", unsteady,
               text_plural(unsteady));
}

static void remark_on(const json_t *report)
{
    remark_on_sets(json_object_get(report, "machines"), "on one machine");
    remark_on_sets(json_object_get(report, "groups"), "behind one bottleneck");
    remark_on_trials(json_object_get(report, "trials"));
    if (json_is_true(json_object_get(report, "open")))
        remark("an open overlay has no links, so only its nodes get a bandwidth");
    if (json_is_true(json_object_get(report, "needs_signature")))
        remark("the new overlay has no signature; the owner must run 'fedcomm overlay sign'");
}

static int write_text(FILE *file, const void *text)
{
    return fputs(text, file) == EOF ? errno : 0;
}

static int deliver(const char *json, const char *output, bool as_json)
{
    json_t *report = json_parse_string(json, 0);
    if (!report)
        return complain("cannot read the first worker's report%s",
                        errno == ENOMEM ? ": out of memory" : "");
    remark_on(report);
    const char *overlay = field_text(report, "overlay");
    int failure = output ? file_replace(output, write_text, overlay) : 0;
    if (as_json)
        puts(json);
    else if (!output || failure) /* the measurements are not to be lost */
        fputs(overlay, stdout);
    json_decref(report);
    return failure ? complain("cannot write %s: %s; the result is on standard output", output,
                              strerror(failure))
                   : EXIT_SUCCESS;
}

int command_probe(int argc, char **argv)
{
    static const struct option options[] = {{"overlay", required_argument, NULL, 'v'},
                                            {"key", required_argument, NULL, 'k'},
                                            {"output", required_argument, NULL, 'o'},
                                            {"trial", required_argument, NULL, 't'},
                                            {"json", no_argument, NULL, 'j'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    probe_options asked = {.config.size = sizeof asked.config,
                           .seconds = PROBE_DEFAULT_SECONDS,
                           .progress = show_progress};
    const char *output = NULL;
    bool as_json = false;
    fc_error error;
    for (int option; (option = getopt_long(argc, argv, ":ho:", options, NULL)) != -1;) {
        switch (option) {
        case 'v':
            asked.config.overlay = optarg;
            break;
        case 'k':
            asked.config.key = optarg;
            break;
        case 'o':
            output = optarg;
            break;
        case 't':
            if (parse_duration(optarg, &asked.seconds, &error) != FC_OK)
                return complain_of_usage("probe", "--trial: %s", error.text);
            if (asked.seconds < SHORTEST_TRIAL || asked.seconds > LONGEST_TRIAL)
                return complain_of_usage("probe", "--trial must be from 30ms to 600s");
            break;
        case 'j':
            as_json = true;
            break;
        default:
            return flags_help_or_complain(option, argv, options, help);
        }
    }
    int refusal = flags_check_node(argc, argv, asked.config.overlay, asked.config.key);
    if (refusal != GO_ON)
        return refusal;

    char *json;
    if (probe_run(&asked, &json, &error) != FC_OK)
        return complain("%s", error.text);
    int status = deliver(json, output, as_json);
    free(json);
    return status;
}
