#include "agents/probe/probe.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "agents/probe/conductor.h"
#include "agents/probe/report.h"

static bool is_open(const station *s)
{
    return s->group.open;
}

static void lead(station *s)
{
    inquiry q;
    findings found = {0};
    fc_error error;
    char *report = NULL;
    double start = s->node.now;
    if (inquiry_init(&q, &s->overlay, &error) || conduct(s, &q, &found, &error) ||
        probe_report(&q, &found, s->node.now - start, &report, &error))
        node_fail(&s->node, error.status, "%s", error.text);
    else
        duties_publish(s, report);
    free(report);
    findings_free(&found);
    inquiry_free(&q);
}

fc_status probe_run(const probe_options *options, char **report, fc_error *error)
{
    station *s;
    if (station_open(&s, options, error) != FC_OK)
        return error->status;
    if (station_await(s, is_open, INFINITY) == FC_OK && s->node.self == s->group.leader)
        lead(s);
    fc_status status = station_await(s, station_has_report, INFINITY);
    if (status != FC_OK)
        fc_fail(error, status, "%s%s", s->node.fault.text,
                status == FC_MISMATCH ? ", and run `fedcomm probe` on all of them" : "");
    else if (!(*report = strdup(s->report)))
        status = fc_out_of_memory(error);
    station_close(s);
    return status;
}
