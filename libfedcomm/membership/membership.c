#include "libfedcomm/membership/membership.h"

#include "base/array.h"

#define UNSTORED_EDITIONS (UINT64_C(1) << 32) /* more than there are between two votes */

enum { PROPOSER_BITS = 16 }; /* the low ones of a ballot */

bool membership_init(membership *m, const membership_setup *setup)
{
    *m = (membership){.state = setup->first ? MEMBERSHIP_STEADY : MEMBERSHIP_JOINING,
                      .own = bulletin_new(setup->self, setup->node_count, setup->life),
                      .voters = setup->voters,
                      .host = setup->host};
    if (!m->own)
        return false;
    m->own->view = view_share(setup->first);
    for (uint32_t i = 0; i < setup->neighbour_count; i++)
        bulletin_set_link(m->own, setup->neighbours[i], setup->first != NULL);
    return gossip_init(&m->news, m->own);
}

void membership_free(membership *m)
{
    bulletin_release(m->own);
    view_release(m->later);
    gossip_free(&m->news);
    outlook_free(&m->outlook);
    *m = (membership){0};
}

/* Makes `own` this node's alone, to be changed and then posted. */
static bool revise(membership *m)
{
    if (m->is_unposted)
        return true;
    bulletin *next = bulletin_next_edition(m->own);
    if (!next) {
        m->state = MEMBERSHIP_OUT_OF_MEMORY;
        return false;
    }
    bulletin_release(m->own);
    m->own = next;
    return m->is_unposted = true;
}

static void post(membership *m)
{
    if (m->is_unposted)
        gossip_post(&m->news, m->own->node, m->own);
    m->is_unposted = false;
}

static void replace_view(view **slot, view *next)
{
    view_share(next);
    view_release(*slot);
    *slot = next;
}

bool membership_resume(membership *m, const bulletin *stored)
{
    if (!revise(m))
        return false;
    bulletin *own = m->own;
    own->life = stored->life;
    own->edition = stored->edition + UNSTORED_EDITIONS;
    own->held_calls = m->held_calls = stored->held_calls;
    own->vote.promised = stored->vote.promised;
    own->vote.accepted = stored->vote.accepted;
    replace_view(&own->vote.proposal, stored->vote.proposal);
    replace_view(&own->view, stored->view);
    own->is_arriving = own->wants_view = true;
    m->state = MEMBERSHIP_CHANGING;
    gossip_replace_own(&m->news, own);
    m->is_unposted = false;
    return true;
}

void membership_set_link(membership *m, uint32_t neighbour, bool is_up)
{
    if (!revise(m))
        return;
    bulletin_set_link(m->own, neighbour, is_up);
    if (is_up)
        gossip_start_over(&m->news, neighbour);
}

static void go_out(membership *m)
{
    m->own->is_out = true;
    m->state = m->own->is_leaving ? MEMBERSHIP_LEFT : MEMBERSHIP_DROPPED;
}

/* Its clock was behind its former self's, which would hide all that it says. A member cannot take
 * its place in the view along into another life. */
static void meet_later_life(membership *m, uint64_t life)
{
    if (!revise(m))
        return;
    m->own->life = life + 1 + (uint32_t)m->own->life;
    if (m->own->view)
        go_out(m);
}

void membership_receive(membership *m, uint32_t neighbour, bulletin *b)
{
    if (b->node == m->own->node) {
        if (b->life > m->own->life)
            meet_later_life(m, b->life);
        return;
    }
    post(m); /* so that links which have just come up get it too */
    gossip_post(&m->news, neighbour, b);
    const view *known = m->later ? m->later : m->own->view;
    if (!b->view || b->view->node_count == 0)
        return;
    bool is_later = known && known->group != b->view->group
                        ? !m->own->view && is_member(m->own, b->view)
                        : !known || b->view->number > known->number;
    if (is_later)
        replace_view(&m->later, b->view);
}

void membership_set_arriving(membership *m, bool is_arriving)
{
    if (m->own->is_arriving != is_arriving && revise(m))
        m->own->is_arriving = is_arriving;
}

void membership_ask_for_view(membership *m)
{
    if (m->own->view && !m->own->wants_view && revise(m))
        m->own->wants_view = true;
}

bool membership_hold(membership *m, uint64_t calls)
{
    if (!m->own->view || m->own->is_out || m->own->vote.promised ||
        m->state == MEMBERSHIP_OUT_OF_MEMORY)
        return false;
    m->held_calls = calls;
    return true;
}

void membership_leave(membership *m)
{
    if (m->own->is_out || !revise(m))
        return;
    m->own->is_leaving = true;
    if (!m->own->view)
        go_out(m);
}

/* A member that stays has promised in the view before, so it misses none. */
static bool enter(membership *m, view *next)
{
    const view *last = m->own->view;
    bool is_in = is_member(m->own, next) && (!last || next->number == last->number + 1);
    if ((!is_in && !last) || !revise(m))
        return false;
    replace_view(&m->own->view, next);
    replace_view(&m->own->vote.proposal, NULL);
    m->own->vote = (vote){0};
    m->own->wants_view = m->own->is_arriving = false;
    m->held_calls = next->settled_calls;
    m->news.has_moved = true;
    if (!is_in)
        go_out(m);
    return is_in;
}

/* What a node has said about the view after ours, or NULL. */
static const bulletin *vote_of(const membership *m, uint32_t node)
{
    const bulletin *b = node == m->own->node ? m->own : m->news.latest[node];
    bool counts = is_member(b, m->own->view) && b->view && b->view->number == m->own->view->number;
    return counts ? b : NULL;
}

static void promise(membership *m, uint64_t ballot)
{
    if (ballot <= m->own->vote.promised || !revise(m))
        return;
    m->own->vote.promised = ballot;
    m->own->held_calls = m->held_calls;
}

static void accept(membership *m, uint64_t ballot, view *proposal)
{
    if (ballot < m->own->vote.promised || ballot <= m->own->vote.accepted || !revise(m))
        return;
    promise(m, ballot);
    m->own->vote.accepted = ballot;
    replace_view(&m->own->vote.proposal, proposal);
}

static void follow_others(membership *m)
{
    vote highest = {0};
    for (uint32_t n = 0; n < m->own->node_count; n++) {
        const bulletin *b = vote_of(m, n);
        if (b && b->vote.accepted > highest.accepted)
            highest = (vote){highest.promised, b->vote.accepted, b->vote.proposal};
        if (b)
            highest.promised = FC_MAX(highest.promised, b->vote.promised);
    }
    accept(m, highest.accepted, highest.proposal);
    promise(m, highest.promised);
}

/* False until every member that can be reached has said how many results it holds. */
static bool count_settled_calls(const membership *m, uint64_t *settled)
{
    const view *current = m->own->view;
    uint64_t least = MEMBERSHIP_NEEDS_NO_RESULTS;
    for (uint32_t n = 0; n < current->node_count; n++) {
        if (!set_has(m->outlook.reached, n) || !is_member(m->news.latest[n], current))
            continue;
        const bulletin *b = vote_of(m, n);
        if (!b || !b->vote.promised)
            return false;
        least = FC_MIN(least, b->held_calls);
    }
    *settled = least == MEMBERSHIP_NEEDS_NO_RESULTS ? current->settled_calls : least;
    return true;
}

static bool complete(membership *m)
{
    if (!m->host.complete || m->host.complete(m->host.context, m->outlook.wanted))
        return true;
    m->state = MEMBERSHIP_OUT_OF_MEMORY;
    return false;
}

/* What a majority may have chosen under an earlier ballot must be proposed again. */
static void propose(membership *m)
{
    uint64_t ballot = m->own->vote.promised;
    uint32_t promises = 0;
    vote earlier = {0};
    for (uint32_t n = 0; n < m->own->node_count; n++) {
        const bulletin *b = vote_of(m, n);
        if (!b || b->vote.promised != ballot)
            continue;
        promises += set_has(m->voters, n);
        earlier = b->vote.accepted > earlier.accepted ? b->vote : earlier;
    }
    if (!is_majority(promises, m->own->view, m->voters))
        return;
    if (earlier.accepted)
        accept(m, ballot, earlier.proposal);
    else if (count_settled_calls(m, &m->outlook.wanted->settled_calls) && complete(m))
        accept(m, ballot, m->outlook.wanted);
}

static bool is_asked_for_view(const membership *m)
{
    for (uint32_t n = 0; n < m->own->node_count; n++) {
        const bulletin *b = vote_of(m, n);
        if (b && b->wants_view)
            return true;
    }
    return false;
}

static bool wants_change(const membership *m)
{
    const outlook *o = &m->outlook;
    bool differs = m->puts_off_gains ? o->has_losses : !views_match(o->wanted, m->own->view);
    return m->own->vote.promised || (!o->is_incomplete && (differs || is_asked_for_view(m)));
}

static void lead(membership *m)
{
    const outlook *o = &m->outlook;
    uint32_t self = m->own->node;
    if (o->leader != self || !o->has_quorum || o->is_incomplete || !wants_change(m))
        return;
    uint64_t ballot = m->own->vote.promised;
    if (!ballot || ballot % (1U << PROPOSER_BITS) != self)
        promise(m, ((ballot >> PROPOSER_BITS) + 1) << PROPOSER_BITS | self);
    if (m->own->vote.accepted < m->own->vote.promised && m->state != MEMBERSHIP_OUT_OF_MEMORY)
        propose(m);
}

static bool is_chosen(const membership *m)
{
    uint32_t votes = 0;
    for (uint32_t n = 0; n < m->own->node_count; n++) {
        const bulletin *b = vote_of(m, n);
        votes += b && b->vote.accepted == m->own->vote.accepted && set_has(m->voters, n);
    }
    return m->own->vote.accepted && is_majority(votes, m->own->view, m->voters);
}

static bool look_around(membership *m)
{
    if (m->news.has_moved && !outlook_take(&m->outlook, &m->news, m->own->view, m->voters)) {
        m->state = MEMBERSHIP_OUT_OF_MEMORY;
        return false;
    }
    m->news.has_moved = false;
    return true;
}

static bool found(membership *m)
{
    const outlook *o = &m->outlook;
    return m->host.may_found && look_around(m) && o->leader == m->own->node && !o->is_incomplete &&
           !o->touches_group && is_member(m->own, o->wanted) &&
           m->host.may_found(m->host.context, o->wanted) && complete(m) && enter(m, o->wanted);
}

static bool take_part(membership *m)
{
    if (!look_around(m))
        return false;
    m->state = MEMBERSHIP_STEADY;
    follow_others(m);
    lead(m);
    if (m->state == MEMBERSHIP_OUT_OF_MEMORY)
        return false;
    if (!m->outlook.has_quorum && !m->outlook.is_incomplete)
        m->state = MEMBERSHIP_NO_QUORUM;
    else if (wants_change(m))
        m->state = MEMBERSHIP_CHANGING;
    return is_chosen(m) && enter(m, m->own->vote.proposal);
}

bool membership_step(membership *m)
{
    post(m);
    if (m->state >= MEMBERSHIP_DROPPED)
        return false;
    bool is_new = false;
    if (m->later && (!m->own->view || m->later->number > m->own->view->number))
        is_new = enter(m, m->later);
    else if (m->own->view)
        is_new = take_part(m);
    if (!m->own->view)
        is_new = found(m);
    if (m->own->view)
        replace_view(&m->later, NULL);
    post(m);
    return is_new;
}

bulletin *membership_take(membership *m, uint32_t *neighbour)
{
    post(m); /* or what is owed on a link that has come up since the last step would be lost */
    return gossip_take(&m->news, neighbour);
}
