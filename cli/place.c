#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/memory_stream.h"
#include "cli/command.h"
#include "cli/place/options.h"
#include "cli/place/placed.h"
#include "placement/model/weights.h"
#include "placement/qap.h"
#include "sim/step.h"
#include "topology/overlay.h"

static const char help[] =
    "Assign a job's tasks to an overlay's workers, so that a training step is as short as can be\n"
    "found. Nothing is sent, and the overlay needs no addresses or keys.\n\n"
    "usage: fedcomm place JOB FILE [options]\n"
    "       fedcomm place --qaplib FILE [options]\n\n"
    "  JOB                a job file, or - for standard input\n"
    "  FILE               an overlay file, or - for standard input\n"
    "  --qaplib FILE      solve a quadratic assignment in QAPLIB's format instead\n"
    "  --seconds S        how long to search (default: 1)\n"
    "  --method NAME      default: samples of the attention model, polished by local search;\n"
    "                     or model, polish, tabu, anneal, greedy, random or in-order\n"
    "  --seed N           (default: 0)\n"
    "  --weights PATH     a model's safetensors file (default: the one that is built in)\n"
    "  --simulate         also time the step in the simulator\n"
    "  --json             print one object, in seconds\n"
    "  --svg PATH         draw the tasks on the overlay, and how busy they keep its links\n"
    "  --overlay PATH     write the overlay with each worker ranked as its task\n"
    "  --rankfile PATH    write a file for mpirun --rankfile\n"
    "  --slurm PATH       write a SLURM_HOSTFILE for srun --distribution=arbitrary\n"
    "  --kubernetes PATH  write each task's node affinity\n\n"
    "examples:\n"
    "  fedcomm place examples/jobs/pipeline.yaml examples/seven-sites.yaml --svg placed.svg\n"
    "  fedcomm place job.yaml cluster.yaml --seconds 10 --slurm hosts\n"
    "  fedcomm place --qaplib nug30.dat --seconds 10 --json\n";

static placed_writer *const writers[FORM_COUNT] = {[FORM_SVG] = placed_write_picture,
                                                   [FORM_OVERLAY] = placed_write_overlay,
                                                   [FORM_RANKFILE] = placed_write_rankfile,
                                                   [FORM_SLURM] = placed_write_slurm,
                                                   [FORM_KUBERNETES] = placed_write_kubernetes};

typedef struct {
    char *text;
    size_t length;
} form_text;

static fc_status render(const placed_job *p, placed_writer *write, form_text *out, fc_error *error)
{
    FILE *file = memory_stream_open(&out->text, &out->length);
    if (!file)
        return fc_out_of_memory(error);
    fc_status status = write(p, file, error);
    return fclose(file) == 0 || status != FC_OK ? status : fc_out_of_memory(error);
}

static int copy_text(FILE *file, const void *context)
{
    const form_text *form = context;
    return fwrite(form->text, 1, form->length, file) == form->length ? 0 : errno;
}

/* No file is touched unless every form can be made. */
static fc_status write_forms(const placed_job *p, const char *const *paths, fc_error *error)
{
    form_text forms[FORM_COUNT] = {0};
    fc_status status = FC_OK;
    for (unsigned i = 0; i < FORM_COUNT && status == FC_OK; i++)
        status = paths[i] ? render(p, writers[i], &forms[i], error) : FC_OK;
    for (unsigned i = 0; i < FORM_COUNT; i++) {
        int cause = paths[i] && status == FC_OK ? file_replace(paths[i], copy_text, &forms[i]) : 0;
        if (cause != 0)
            status = fc_fail_system(error, cause, "cannot write %s", paths[i]);
        free(forms[i].text);
    }
    return status;
}

static fc_status place_and_report(const place_arguments *a, const job_spec *spec,
                                  const network *net, fc_error *error)
{
    placed_job p = {.spec = spec, .net = net, .method = a->search.method, .simulated = NAN};
    fc_status status = place_job(spec, net, NULL, &a->search, &p.result, error);
    if (status == FC_OK)
        status = step_predict(spec, net, p.result.nodes, &p.time, error);
    if (status == FC_OK && a->simulates)
        status = step_simulate(spec, net, p.result.nodes, a->search.seed, &p.simulated, error);
    if (status == FC_OK)
        status = write_forms(&p, a->form_paths, error);
    if (status == FC_OK)
        a->json ? placed_print_json(&p) : placed_print(&p);
    step_time_free(&p.time);
    place_result_free(&p.result);
    return status;
}

static fc_status place_files(const place_arguments *a, fc_error *error)
{
    job_spec spec;
    graph g = {0};
    network net = {0};
    fc_status status = job_read(input_path(a->job_path), &spec, error);
    if (status == FC_OK)
        status = overlay_read(input_path(a->overlay_path), &g, error);
    if (status == FC_OK)
        status = place_check_size(&spec, &g, error);
    if (status == FC_OK)
        status = network_build(&g, &net, error);
    if (status == FC_OK)
        status = place_and_report(a, &spec, &net, error);
    network_free(&net);
    graph_free(&g);
    job_free(&spec);
    return status;
}

static fc_status solve_qaplib(const place_arguments *a, fc_error *error)
{
    qap_instance q;
    uint32_t permutation[QAP_MAX_SIZE];
    fc_status status = qap_read(input_path(a->qaplib_path), &q, error);
    if (status == FC_OK)
        status = qap_solve(&q, &a->search, permutation, error);
    if (status == FC_OK) {
        printf(a->json ? "{\"method\": \"%s\", \"cost\": %.17g, \"assignment\": ["
                       : "method      %s\ncost        %.15g\nassignment  ",
               place_method_names[a->search.method], qap_cost(&q, permutation));
        for (uint32_t i = 0; i < q.size; i++)
            printf("%s%u", i == 0 ? "" : (a->json ? ", " : " "), permutation[i]);
        puts(a->json ? "]}" : "");
    }
    qap_free(&q);
    return status;
}

int command_place(int argc, char **argv)
{
    place_arguments a;
    int exit_status = place_arguments_read(argc, argv, &a);
    if (exit_status == EXIT_SUCCESS && a.wants_help)
        fputs(help, stdout);
    if (exit_status != EXIT_SUCCESS || a.wants_help)
        return exit_status;
    fc_error error;
    model_weights given = {0};
    fc_status status = a.model_path ? model_weights_read(a.model_path, &given, &error) : FC_OK;
    a.search.model = a.model_path ? &given : NULL;
    if (status == FC_OK)
        status = a.qaplib_path ? solve_qaplib(&a, &error) : place_files(&a, &error);
    model_weights_free(&given);
    return status == FC_OK ? EXIT_SUCCESS : complain("%s", error.text);
}
