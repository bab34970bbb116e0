/* Starts all the tries at once, and decides when enough is known. */
#include <poll.h>
#include <sodium.h>
#include <stdlib.h>

#include "agents/check/site.h"
#include "base/array.h"
#include "base/clock.h"
#include "base/units.h"
#include "libfedcomm/transport/regions.h"
#include "libfedcomm/transport/thread.h"
#include "topology/hops.h"

enum { TURN_MS = 10, RETRY_MS = 250 };

/* The tries at one address, of a peer or of this site. */
typedef struct {
    site *site;
    checked_link *link; /* NULL for this site */
    size_t address;
    pthread_t thread;
    atomic_bool is_done;
} errand;

static const graph_node *peer_of(const check_report *r, const checked_link *l)
{
    return &r->overlay.nodes[l->peer];
}

static bool is_revoked(const check_report *r, const checked_link *l)
{
    return graph_revokes(&r->overlay, peer_of(r, l)->key);
}

/* A peer's check that has refused us may have ended by the next try. */
static void try_peer(site *s, checked_link *l, size_t address)
{
    const graph_address *to = &peer_of(s->report, l)->addresses[address];
    const proxy *through = proxy_serves(&s->proxy, to->host) ? &s->proxy : NULL;
    for (bool again = true; again;) {
        finding f = dial_once(s, l->peer, to, through);
        pthread_mutex_lock(&s->lock);
        if (l->outward[address].kind != FOUND_KEY || finding_is_final(&f))
            l->outward[address] = f;
        pthread_mutex_unlock(&s->lock);
        again = !finding_is_final(&f) && f.kind != FOUND_PROXY_LOGIN &&
                clock_now() + RETRY_MS * 1e-3 < s->waits_until;
        poll(NULL, 0, again ? RETRY_MS : 0);
    }
}

static void *run_errand(void *argument)
{
    errand *e = argument;
    if (e->link) {
        try_peer(e->site, e->link, e->address);
    } else {
        e->site->report->own[2 * e->address] = site_try_port(e->site, e->address);
        e->site->report->own[2 * e->address + 1] = site_try_host(e->site, e->address);
    }
    e->is_done = true;
    return NULL;
}

static fc_status list_links(check_report *r, fc_error *error)
{
    hop *hops;
    uint32_t count;
    fc_status status = hops_of_node(&r->overlay, r->self, &hops, &count, error);
    if (status != FC_OK)
        return status;
    bool has_memory = (r->links = fc_zeroed(count, sizeof *r->links));
    while (has_memory && r->link_count < count) {
        checked_link *l = &r->links[r->link_count];
        l->peer = hops[r->link_count++].to;
        has_memory = (l->outward = fc_zeroed(peer_of(r, l)->address_count, sizeof *l->outward));
    }
    free(hops);
    return has_memory ? FC_OK : fc_out_of_memory(error);
}

/* `errands` may be NULL, to count them. */
static size_t list_errands(site *s, errand *errands)
{
    check_report *r = s->report;
    size_t count = 0;
    for (uint32_t i = 0; i <= r->link_count; i++) {
        checked_link *l = i < r->link_count ? &r->links[i] : NULL;
        size_t addresses = r->overlay.nodes[l ? l->peer : r->self].address_count;
        for (size_t a = 0; a < addresses && !(l && is_revoked(r, l)); a++, count++) {
            if (errands)
                errands[count] = (errand){.site = s, .link = l, .address = a};
        }
    }
    return count;
}

/* Its check needs this one to listen until it has dialled; a running node does not. */
static bool is_awaited(const check_report *r, const checked_link *l)
{
    bool is_running = false;
    for (size_t a = 0; a < peer_of(r, l)->address_count; a++)
        is_running |= l->outward[a].is_from_node;
    return !is_running && !is_revoked(r, l) && !finding_is_final(&l->inward);
}

static bool awaits_visitors(site *s)
{
    /* A neighbour that has come to one of our addresses is about to try the others. */
    bool awaits = s->report->overlay.nodes[s->report->self].address_count > 1 &&
                  clock_now() < s->last_visit + 2 * RETRY_MS * 1e-3;
    pthread_mutex_lock(&s->lock);
    for (uint32_t i = 0; i < s->report->link_count; i++)
        awaits |= is_awaited(s->report, &s->report->links[i]);
    pthread_mutex_unlock(&s->lock);
    return awaits && site_is_listening(s) && clock_now() < s->waits_until;
}

static fc_status try_all(site *s, fc_error *error)
{
    size_t count = list_errands(s, NULL), started = 0;
    errand *errands = fc_zeroed(count, sizeof *errands);
    if (!errands)
        return fc_out_of_memory(error);
    list_errands(s, errands);
    int cause = 0;
    while (started < count && cause == 0) {
        cause = thread_start(&errands[started].thread, run_errand, &errands[started]);
        started += cause == 0;
    }
    for (size_t i = 0; i < started; i++) {
        while (!errands[i].is_done)
            visitors_serve(s, TURN_MS);
        pthread_join(errands[i].thread, NULL);
    }
    while (cause == 0 && awaits_visitors(s))
        visitors_serve(s, TURN_MS);
    s->is_over = true;
    while (s->visitors > 0)
        poll(NULL, 0, TURN_MS);
    free(errands);
    return cause ? fc_fail_system(error, cause, "cannot start a thread for each link") : FC_OK;
}

static finding explain_no_visit(const site *s, const checked_link *l)
{
    if (is_revoked(s->report, l))
        return finding_of(FOUND_NOT_TRIED, "its key is revoked");
    if (peer_of(s->report, l)->address_count > 0)
        return finding_of(FOUND_NOT_TRIED, "it did not dial in");
    if (!site_is_listening(s))
        return finding_of(FOUND_NOT_TRIED, "it only dials out; run `fedcomm check` there");
    if (s->options.wait == 0)
        return finding_of(FOUND_NOT_TRIED,
                          "it only dials out; run `fedcomm check --wait 60s` here and there");
    return finding_of(FOUND_ABSENT, "it only dials out, and did not within %s",
                      format_duration(s->options.wait).text);
}

static void sum_up(site *s)
{
    check_report *r = s->report;
    bool was_reached = false;
    for (checked_link *l = r->links; l < r->links + r->link_count; l++) {
        was_reached |= l->inward.kind != FOUND_NOT_TRIED;
        if (l->inward.kind == FOUND_NOT_TRIED)
            l->inward = explain_no_visit(s, l);
    }
    r->own[CHECK_MOST_OWN - 1] = s->stray;
    for (const finding *f = r->own; f < r->own + CHECK_MOST_OWN; f++) {
        if (f->kind != FOUND_NOT_TRIED && !(f->kind == FOUND_DOUBTFUL_ADDRESS && was_reached))
            r->own[r->own_count++] = *f;
    }
}

static fc_status check_site(site *s, const fedcomm_config *config, fc_error *error)
{
    settings given;
    if (security_init(error) || settings_read(config, &given, error) ||
        proxy_parse(given.proxy, &s->proxy, error))
        return error->status;
    if (!given.overlay || !given.key)
        return fc_fail(error, FC_CONFIG,
                       "only a listed node can be checked; give --overlay and --key");
    if (!site_identify(s, &given))
        return FC_OK;
    site_listen(s);
    if (list_links(s->report, error) || try_all(s, error))
        return error->status;
    sum_up(s);
    return FC_OK;
}

fc_status check_run(const fedcomm_config *config, const check_options *options, check_report *out,
                    fc_error *error)
{
    *out = (check_report){.self = NO_NODE};
    site s = {.report = out,
              .options = *options,
              .waits_until = clock_now() + options->wait,
              .lock = PTHREAD_MUTEX_INITIALIZER};
    for (size_t i = 0; i < OVERLAY_MAX_ADDRESSES; i++)
        s.listeners[i] = -1;
    fc_status status = check_site(&s, config, error);
    for (size_t i = 0; i < OVERLAY_MAX_ADDRESSES; i++)
        close_descriptor(&s.listeners[i]);
    node_free(&s.node);
    sodium_memzero(&s, sizeof s);
    return status;
}

void check_report_free(check_report *r)
{
    for (uint32_t i = 0; i < r->link_count; i++)
        free(r->links[i].outward);
    free(r->links);
    graph_free(&r->overlay);
}

static int weight_in_verdict(const finding *f)
{
    if (finding_is_final(f))
        return finding_is_mismatch(f) ? 5 : 4;
    if (f->kind == FOUND_THEIR_KEY || f->kind == FOUND_OUR_KEY)
        return 3;
    return f->kind == FOUND_KEY ? 2 : finding_is_fault(f);
}

const finding *check_verdict(const check_report *r, const checked_link *l)
{
    const finding *best = &l->inward;
    for (size_t a = peer_of(r, l)->address_count; a-- > 0;) {
        const finding *f = &l->outward[a];
        if (f->kind != FOUND_NOT_TRIED && weight_in_verdict(f) >= weight_in_verdict(best))
            best = f;
    }
    return best;
}

bool check_has_passed(const check_report *r)
{
    bool has_passed = true;
    for (size_t i = 0; i < r->own_count; i++)
        has_passed &= !finding_is_fault(&r->own[i]);
    for (uint32_t i = 0; i < r->link_count; i++)
        has_passed &= !finding_is_fault(check_verdict(r, &r->links[i]));
    return has_passed;
}
