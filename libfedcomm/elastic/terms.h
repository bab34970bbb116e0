/* What a view settles beside its members and their seats. */
#ifndef ELASTIC_TERMS_H
#define ELASTIC_TERMS_H

#include "libfedcomm/elastic/charter.h"
#include "libfedcomm/membership/view.h"

/* What one direction of a link, or a node's cap if its ends are equal, has been measured at. */
typedef struct {
    uint32_t from, to;
    double share;      /* of its stated rate */
    uint32_t patience; /* rounds with room to spare, after which more is tried */
    bool is_guess;     /* it was raised, and has not been found slow since */
} speed;

typedef struct {
    speed *items;
    size_t count, capacity;
} speed_list;

/* Zeroed, it is empty. */
typedef struct {
    charter charter;
    speed_list speeds;
    uint64_t admissions; /* how often workers have been given seats */
    bool was_by_sync;    /* the last time; otherwise they began the work */
    bool is_finished;    /* the last of those with seats left on purpose */
    uint32_t size;       /* the ranks that there were then */
    fc_error failure;    /* of the last of the settled calls, if this view failed it */
} terms;

void terms_free(terms *t);
/* Free `out` either way. */
fc_status terms_read(const view *v, terms *out, fc_error *error);
/* False if memory is short. */
bool terms_write(const terms *t, view *v);

enum { MOST_GUEST_BYTES = 2 * KEY_BYTES + 3 * VARINT_MAX + ADDRESS_MAX_HOST };
/* Returns the end of what it wrote. */
uint8_t *guest_put(uint8_t *at, const guest *g);
guest guest_get(byte_reader *reader);

speed *speeds_find(const speed_list *list, uint32_t from, uint32_t to); /* or NULL */
bool speeds_put(speed_list *list, speed measured); /* false if memory is short */

#endif
