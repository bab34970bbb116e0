#include "libfedcomm/elastic/votes.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "libfedcomm/elastic/bulletin_note.h"
#include "libfedcomm/elastic/views.h"
#include "topology/ownership.h"

/* Seconds after the last link that came back. Neighbours dial at least twice in that time. */
#define RESUME_GRACE 2.0

/* Of what is stored. Bulletins are in it as they travel, so it changes when they do. */
enum { VOTES_VERSION = 1 };

static bool is_of(note_reader *note, const uint8_t *identity, const uint8_t *public_key)
{
    size_t digest_length, key_length;
    bool is_known = note_get(note, UINT64_MAX) == VOTES_VERSION;
    const uint8_t *digest = note_get_bytes(note, &digest_length);
    const uint8_t *key = note_get_bytes(note, &key_length);
    return is_known && digest_length == GRAPH_DIGEST_BYTES && key_length == KEY_BYTES &&
           memcmp(digest, identity, digest_length) == 0 && memcmp(key, public_key, key_length) == 0;
}

bool votes_are_of(const uint8_t *bytes, size_t length, const graph *overlay,
                  const uint8_t *public_key)
{
    uint8_t identity[GRAPH_DIGEST_BYTES];
    (overlay->rules.has_owner ? overlay_identity : graph_digest)(overlay, identity);
    note_reader note;
    note_open(&note, bytes, length);
    bool matches = is_of(&note, identity, public_key);
    note_close(&note);
    return matches;
}

void votes_resume(elastic *e, const uint8_t *bytes, size_t length)
{
    node *n = e->node;
    note_reader note;
    note_open(&note, bytes, length);
    bulletin *b = is_of(&note, n->digest, n->key.public_key)
                      ? bulletin_get(&note, e->core.own->node_count)
                      : NULL;
    note_close(&note);
    if (b && b->node == n->self && b->view && b->view->node_count > 0 && is_member(b, b->view) &&
        membership_resume(&e->core, b)) {
        node_log(n, LOG_INFO, "it takes up its votes again, in view %" PRIu64, b->view->number);
        views_enter(e);
        views_suspend(e);
        e->is_resuming = e->mesh->is_established = true;
    }
    bulletin_release(b);
}

double votes_await_links(elastic *e)
{
    if (!e->is_resuming)
        return INFINITY;
    bool awaits_any = false;
    for (uint32_t i = 0; i < e->mesh->neighbour_count; i++) {
        uint32_t peer = e->mesh->neighbours[i].link.peer;
        awaits_any |= current_view(e)->lives[peer] && !e->acquaintances[peer].has_spoken;
    }
    double until = e->last_arrival + RESUME_GRACE;
    if (awaits_any && e->node->now < until)
        return until;
    e->is_resuming = false;
    e->has_news = true;
    membership_set_arriving(&e->core, false);
    return INFINITY;
}

static stored_vote vote_now(const elastic *e)
{
    const bulletin *own = e->core.own;
    if (!own->view || own->is_leaving || own->is_out)
        return (stored_vote){0};
    return (stored_vote){own->view->number, own->vote.promised, own->vote.accepted};
}

bool votes_keep(elastic *e)
{
    stored_vote now = vote_now(e), *kept = &e->stored;
    if (!e->keeper.keep || (now.view == kept->view && now.promised == kept->promised &&
                            now.accepted == kept->accepted))
        return true;
    const node *n = e->node;
    note_writer note;
    note_begin(&note, VOTES_VERSION);
    note_put_bytes(&note, n->digest, sizeof n->digest);
    note_put_bytes(&note, n->key.public_key, KEY_BYTES);
    bulletin_put(&note, e->core.own, true);
    size_t length = now.view > 0 && !note.failed ? note.buffer.size : 0;
    bool is_kept = e->keeper.keep(e->keeper.context, (const uint8_t *)note.buffer.data, length);
    note_discard(&note);
    if (is_kept)
        *kept = now;
    return is_kept;
}

bool votes_are_needed(const elastic *e)
{
    const view *v = current_view(e);
    bool has_votes = e->stored.view != 0 || e->is_resuming;
    if (!e->keeper.keep || !has_votes || e->node->fault.status != FC_OK || e->is_over)
        return false;
    for (uint32_t n = 0; n < e->overlay.node_count; n++) {
        if (n != e->node->self && v->lives[n] && set_has(e->voters, n))
            return false;
    }
    return true;
}
