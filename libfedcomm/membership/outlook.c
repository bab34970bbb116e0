#include "libfedcomm/membership/outlook.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"

typedef struct {
    const gossip *news;
    const view *current;
    const uint64_t *voters;
    size_t words;
    uint64_t *unvisited;
    uint32_t *found, count; /* by the last walk */
} walker;

void outlook_free(outlook *o)
{
    free(o->reached);
    view_release(o->wanted);
    *o = (outlook){0};
}

/* One that was in an earlier view, and is not in this one, has yet to learn that. */
static bool takes_part(const bulletin *b, const view *current)
{
    return b && !b->is_out && (!b->view || is_member(b, current));
}

static void walk(walker *w, uint32_t start)
{
    set_put(w->unvisited, start, false);
    w->found[0] = start;
    w->count = 1;
    for (uint32_t done = 0; done < w->count; done++) {
        const bulletin *here = w->news->latest[w->found[done]];
        for (size_t i = 0; i < w->words; i++) {
            for (uint64_t word = links_up(here)[i] & w->unvisited[i]; word;) {
                uint32_t next = word_take(&word, i);
                if (set_has(links_up(w->news->latest[next]), here->node)) {
                    set_put(w->unvisited, next, false);
                    w->found[w->count++] = next;
                }
            }
        }
    }
}

static uint32_t voters_found(const walker *w)
{
    uint32_t count = 0;
    for (const uint32_t *n = w->found; n < w->found + w->count; n++)
        count += set_has(w->voters, *n) &&
                 (w->current->number == 0 || is_member(w->news->latest[*n], w->current));
    return count;
}

static bool leads_before(const view *v, uint32_t a, uint32_t b)
{
    return set_has(v->seats, a) == set_has(v->seats, b) ? a < b : set_has(v->seats, a);
}

static void find_reach(walker *w, outlook *o)
{
    const gossip *news = w->news;
    for (uint32_t n = 0; n < news->node_count; n++)
        set_put(w->unvisited, n, takes_part(news->latest[n], w->current));
    walk(w, news->self);
    o->has_quorum = is_majority(voters_found(w), w->current, w->voters);
    o->leader = news->self;
    uint64_t *heard_of = memset(w->unvisited, 0, w->words * sizeof *heard_of);
    for (const uint32_t *n = w->found; n < w->found + w->count; n++) {
        const bulletin *b = news->latest[*n];
        set_put(o->reached, *n, true);
        /* Its stored promise would count for a view without those whose links are not back. */
        o->is_incomplete |= b->is_arriving && b->view;
        if (w->current->number == 0 || is_member(b, w->current))
            o->leader = leads_before(w->current, *n, o->leader) ? *n : o->leader;
        for (size_t i = 0; i < w->words; i++)
            heard_of[i] |= links_up(b)[i];
    }
    for (uint32_t n = 0; n < news->node_count; n++) {
        const bulletin *b = news->latest[n];
        o->is_incomplete |= set_has(heard_of, n) && !b;
        o->touches_group |= set_has(heard_of, n) && b && b->view && !b->is_out;
    }
}

/* Those that leave may have held the rest together. Then the piece with most voters goes on. */
static void choose_members(walker *w, const outlook *o)
{
    const gossip *news = w->news;
    for (uint32_t n = 0; n < news->node_count; n++)
        set_put(w->unvisited, n,
                set_has(o->reached, n) && !news->latest[n]->is_leaving &&
                    (!news->latest[n]->is_arriving || is_member(news->latest[n], w->current)));
    uint32_t most = 0;
    for (uint32_t start = 0; start < news->node_count; start++) {
        if (!set_has(w->unvisited, start))
            continue;
        walk(w, start);
        if (voters_found(w) <= most)
            continue;
        most = voters_found(w);
        memset(o->wanted->lives, 0, news->node_count * sizeof *o->wanted->lives);
        for (const uint32_t *n = w->found; n < w->found + w->count; n++)
            o->wanted->lives[*n] = news->latest[*n]->life;
    }
}

static int compare_pairs(const void *left, const void *right)
{
    const node_pair *a = left, *b = right;
    if (a->low != b->low)
        return a->low < b->low ? -1 : 1;
    return (a->high > b->high) - (a->high < b->high);
}

static bool list_cuts(const walker *w, view *v)
{
    for (uint32_t n = 0; n < v->node_count; n++) {
        for (size_t i = 0; v->lives[n] && i < w->words; i++) {
            for (uint64_t word = links_down(w->news->latest[n])[i]; word;) {
                uint32_t other = word_take(&word, i);
                if (!v->lives[other] ||
                    (other < n && set_has(links_down(w->news->latest[other]), n)))
                    continue;
                if (!view_add_cut(v, (node_pair){FC_MIN(n, other), FC_MAX(n, other)}))
                    return false;
            }
        }
    }
    if (v->cut_count > 1)
        qsort(v->cuts, v->cut_count, sizeof *v->cuts, compare_pairs);
    return true;
}

static void compare(outlook *o, const view *current)
{
    view *wanted = o->wanted;
    for (uint32_t n = 0; n < current->node_count; n++) {
        bool stays = wanted->lives[n] == current->lives[n];
        set_put(wanted->seats, n, stays && set_has(current->seats, n));
        o->has_losses |= current->lives[n] && !stays;
    }
    for (size_t i = 0; i < wanted->cut_count; i++) {
        const node_pair *cut = &wanted->cuts[i];
        o->has_losses |=
            current->lives[cut->low] && current->lives[cut->high] &&
            (current->cut_count == 0 ||
             !bsearch(cut, current->cuts, current->cut_count, sizeof *cut, compare_pairs));
    }
}

static bool look_from(outlook *o, const gossip *news, const view *current, const uint64_t *voters)
{
    size_t words = set_words(news->node_count);
    outlook_free(o);
    o->reached = fc_zeroed(words, sizeof *o->reached);
    o->wanted = view_new(news->node_count, current->number + 1);
    walker w = {.news = news,
                .current = current,
                .voters = voters,
                .words = words,
                .unvisited = fc_zeroed(words, sizeof *w.unvisited),
                .found = fc_zeroed(news->node_count, sizeof *w.found)};
    bool has_memory = o->reached && o->wanted && w.unvisited && w.found;
    if (has_memory) {
        find_reach(&w, o);
        choose_members(&w, o);
        has_memory = list_cuts(&w, o->wanted);
        o->wanted->group = current->group;
        compare(o, current);
    }
    free(w.unvisited);
    free(w.found);
    return has_memory;
}

bool outlook_take(outlook *o, const gossip *news, const view *current, const uint64_t *voters)
{
    if (current)
        return look_from(o, news, current, voters);
    view *nobody = view_new(news->node_count, 0);
    if (nobody)
        nobody->group = news->latest[news->self]->life;
    bool has_memory = nobody && look_from(o, news, nobody, voters);
    view_release(nobody);
    return has_memory;
}
