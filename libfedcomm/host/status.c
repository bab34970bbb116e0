#include "libfedcomm/host/status.h"

#include <inttypes.h>
#include <math.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/escape.h"
#include "libfedcomm/engine/descriptor.h"
#include "libfedcomm/session/nearby.h"

enum { ROUNDS_SHOWN = 20, SLOWEST_SHOWN = 5 };

/* A rejoining node may go back to an earlier overlay. */
static const char *name_of(const node *n, uint32_t index)
{
    return index < n->overlay->node_count ? n->overlay->nodes[index].name : "?";
}

static void print_text(FILE *out, const char *key, const char *text)
{
    fprintf(out, ", \"%s\": ", key);
    if (text)
        json_print_string(out, text);
    else
        fputs("null", out);
}

static void print_flag(FILE *out, const char *key, bool flag)
{
    fprintf(out, ", \"%s\": %s", key, flag ? "true" : "false");
}

static void print_count(FILE *out, const char *key, uint64_t count)
{
    fprintf(out, ", \"%s\": %" PRIu64, key, count);
}

static const char *state_of(const driver *d)
{
    const elastic *e = &d->elastic;
    if (d->engine.node.fault.status != FC_OK)
        return "failed";
    if (!driver_is_elastic(d))
        return d->engine.group.ending ? "ending" : d->engine.group.open ? "running" : "connecting";
    if (isfinite(e->leave_by))
        return "ending";
    if (e->core.state == MEMBERSHIP_NO_QUORUM)
        return "no_quorum";
    return !e->is_open ? "connecting" : e->terrain ? "running" : "changing";
}

static bool is_present(const driver *d, uint32_t index)
{
    const group *g = &d->engine.group;
    const view *v = driver_is_elastic(d) ? current_view(&d->elastic) : NULL;
    if (driver_is_elastic(d))
        return v ? v->lives[index] != 0 : d->elastic.core.news.latest[index] != NULL;
    return (g->open || group_has_heard_of(g, index)) && !g->departures[index].has_left;
}

static void print_members(const driver *d, FILE *out)
{
    const graph *g = d->engine.node.overlay;
    const char *separator = "";
    fputs(", \"members\": [", out);
    for (uint32_t i = 0; i < g->node_count; i++) {
        const graph_node *member = &g->nodes[i];
        if (member->role == ROLE_SWITCH || (overlay_is_guest(g, i) && !is_present(d, i)))
            continue;
        fprintf(out, "%s{\"name\": ", separator);
        json_print_string(out, member->name);
        print_text(out, "role", role_name(member->role));
        json_print_number(out, "rank", member->rank == NO_NODE ? NAN : (double)member->rank);
        print_flag(out, "present", is_present(d, i));
        print_flag(out, "votes",
                   driver_is_elastic(d) && graph_votes(g, i) &&
                       (is_present(d, i) || !current_view(&d->elastic)));
        print_flag(out, "revoked", graph_revokes(g, member->key));
        if (overlay_is_guest(g, i))
            print_text(out, "key", key_to_base64(member->key).text);
        fputc('}', out);
        separator = ", ";
    }
    fputc(']', out);
}

static void print_links(const mesh *m, FILE *out)
{
    const char *separator = "";
    fputs(", \"links\": [", out);
    for (uint32_t i = 0; i < m->neighbour_count; i++) {
        const peer_state *with = &m->neighbours[i];
        const peer_link *l = &with->link;
        char why[320] = "its connections have closed";
        if (with->is_barred || (with->is_forsaken && l->live_count == 0))
            continue;
        if (!l->peer_incarnation)
            mesh_explain_absence(m, with, why, sizeof why);
        fprintf(out, "%s{\"peer\": ", separator);
        json_print_string(out, name_of(m->node, l->peer));
        print_flag(out, "up", l->live_count > 0);
        print_text(out, "why", l->live_count > 0 ? NULL : why);
        print_flag(out, "shared_memory", nearby_is_on(with));
        print_count(out, "connections", l->live_count);
        json_print_number(out, "rate", l->pacer.rate > 0 ? l->pacer.rate : NAN);
        json_print_number(out, "round_trip", l->pacer.nearest);
        print_count(out, "sent", l->all_sent);
        print_count(out, "received", l->all_received);
        fputc('}', out);
        separator = ", ";
    }
    fputc(']', out);
}

/* Every member knows these, so they name a slow link wherever one asks. */
static void print_slowed(const driver *d, FILE *out)
{
    const speed_list *speeds = &d->elastic.terms.speeds;
    const char *separator = "";
    fputs(", \"slowed\": [", out);
    for (size_t i = 0; driver_is_elastic(d) && i < speeds->count; i++) {
        const speed *measured = &speeds->items[i];
        if (measured->share >= 1)
            continue;
        fprintf(out, "%s{\"from\": ", separator);
        json_print_string(out, name_of(&d->engine.node, measured->from));
        print_text(out, "to", name_of(&d->engine.node, measured->to));
        json_print_number(out, "share", measured->share);
        fputc('}', out);
        separator = ", ";
    }
    fputc(']', out);
}

void status_print_members(const node *n, const round_entry *entry, FILE *out)
{
    const block *members = entry->members;
    fputc('[', out);
    for (size_t i = 0; members && i < members->length / sizeof(uint32_t); i++) {
        fputs(i > 0 ? ", " : "", out);
        json_print_string(out, name_of(n, ((const uint32_t *)members->data)[i]));
    }
    fputc(']', out);
}

const char *status_awaited(const node *n, const round_entry *entry)
{
    return entry->longest_delay.kind == DELAY_NONE ? NULL : name_of(n, entry->longest_delay.node);
}

static void print_round(const node *n, const round_entry *entry, double calendar, FILE *out)
{
    fprintf(out, "{\"call\": %" PRIu64 ", \"time\": %.3f", entry->ref.number + 1,
            entry->began + calendar);
    print_count(out, "view", entry->ref.view);
    print_text(out, "what", describe(&entry->ref.asked).text);
    print_text(out, "algorithm", entry->algorithm ? entry->algorithm->name : NULL);
    print_text(out, "outcome", round_outcome_name(entry->outcome));
    json_print_number(out, "seconds", round_seconds(entry));
    print_count(out, "bytes", entry->bytes);
    print_count(out, "sent", entry->sent);
    print_count(out, "received", entry->received);
    print_text(out, "waited_for", delay_name(entry->longest_delay.kind));
    print_text(out, "awaited", status_awaited(n, entry));
    json_print_number(out, "waited", entry->longest_delay.seconds);
    fputs(", \"contributors\": ", out);
    status_print_members(n, entry, out);
    fputc('}', out);
}

static void print_rounds(const driver *d, FILE *out)
{
    const round_log *all = &d->rounds;
    uint64_t first = all->count - FC_MIN(all->count, ROUNDS_SHOWN);
    double calendar = clock_calendar();
    print_count(out, "round_count", all->count);
    fputs(", \"rounds\": [", out);
    for (uint64_t i = first; i < all->count; i++) {
        fputs(i > first ? ", " : "", out);
        print_round(&d->engine.node, rounds_at(all, i), calendar, out);
    }
    fputc(']', out);
}

/* By the time that someone asks, a slow round is seldom among the latest. */
static void print_slowest(const driver *d, FILE *out)
{
    const round_log *all = &d->rounds;
    const round_entry *slowest[SLOWEST_SHOWN + 1];
    size_t count = 0;
    for (uint64_t i = rounds_first_kept(all); i < all->count; i++) {
        const round_entry *entry = rounds_at(all, i);
        size_t at = count;
        for (; at > 0 && round_seconds(slowest[at - 1]) < round_seconds(entry); at--)
            slowest[at] = slowest[at - 1];
        slowest[at] = entry;
        count = FC_MIN(count + 1, SLOWEST_SHOWN);
    }
    double calendar = clock_calendar();
    fputs(", \"slowest\": [", out);
    for (size_t i = 0; i < count; i++) {
        fputs(i > 0 ? ", " : "", out);
        print_round(&d->engine.node, slowest[i], calendar, out);
    }
    fputc(']', out);
}

/* A call that hangs is in no round yet, and is the one that people ask about. */
static void print_running(const driver *d, FILE *out)
{
    const node *n = &d->engine.node;
    const char *separator = "";
    fputs(", \"running\": [", out);
    for (const call *at = d->engine.calls.active; at; at = at->next, separator = ", ") {
        round_entry entry = {.longest_delay = delays_longest(&at->delays)};
        fprintf(out, "%s{\"call\": %" PRIu64, separator, at->ref.number + 1);
        print_text(out, "what", describe(&at->ref.asked).text);
        json_print_number(out, "seconds", n->now - at->began);
        print_text(out, "waited_for", delay_name(entry.longest_delay.kind));
        print_text(out, "awaited", status_awaited(n, &entry));
        json_print_number(out, "waited", entry.longest_delay.seconds);
        fputc('}', out);
    }
    fputc(']', out);
}

void status_print(const driver *d, FILE *out)
{
    const node *n = &d->engine.node;
    fprintf(out, "\"version\": %d", STATUS_VERSION);
    print_text(out, "name", name_of(n, n->self));
    print_text(out, "role", role_name(n->overlay->nodes[n->self].role));
    print_flag(out, "elastic", driver_is_elastic(d));
    print_text(out, "state", state_of(d));
    print_text(out, "error", n->fault.status == FC_OK ? NULL : n->fault.text);
    print_count(out, "view", n->view);
    print_count(out, "revision", n->overlay->rules.revision);
    print_members(d, out);
    print_links(&d->engine.mesh, out);
    print_slowed(d, out);
    print_rounds(d, out);
    print_slowest(d, out);
    print_running(d, out);
}

socket_name status_socket_name(uint32_t node_index)
{
    socket_name name;
    snprintf(name.text, sizeof name.text, "node%05u", node_index);
    return name;
}

void status_answer(void *asked, const char *request, FILE *out)
{
    (void)request;
    driver_enter(asked);
    fputc('{', out);
    status_print(asked, out);
    fputs("}\n", out);
    driver_leave(asked);
}
