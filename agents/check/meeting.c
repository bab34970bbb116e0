#include <errno.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "agents/check/site.h"
#include "base/clock.h"
#include "topology/ownership.h"

meeting *meeting_begin(const site *s)
{
    meeting *m = calloc(1, sizeof *m);
    if (!m)
        return NULL;
    m->node = s->node;
    m->link = (peer_link){.node = &m->node, .incarnation = 1};
    m->connection.link = &m->link;
    m->stream.socket = -1;
    m->stream.until = clock_now() + s->options.timeout;
    m->stream.abandoned = &s->is_over;
    return m;
}

void meeting_end(meeting *m)
{
    stream_close(&m->stream);
    cipher_free(m->connection.out.cipher);
    cipher_free(m->connection.in.cipher);
    node_free(&m->node);
    sodium_memzero(m, sizeof *m);
    free(m);
}

int meeting_send(meeting *m, block *bytes)
{
    int cause = bytes ? zmtp_send(&m->stream, bytes->data, bytes->length) : ENOMEM;
    block_release(&m->node.pool, bytes);
    return cause;
}

/* An elastic group hands its newest revision to whoever has an earlier one. */
static bool has_same_overlay(const meeting *m, const greeting *theirs)
{
    const node *n = &m->node;
    uint8_t digest[GRAPH_DIGEST_BYTES];
    memcpy(digest, n->digest, sizeof digest);
    if (theirs->is_elastic && n->overlay->rules.has_owner)
        overlay_identity(n->overlay, digest);
    return memcmp(theirs->digest, digest, sizeof digest) == 0 && theirs->sender == m->link.peer &&
           theirs->receiver == n->self;
}

finding meeting_judge(const meeting *m, const greeting *theirs)
{
    bool is_node = theirs->allowance != CHECK_ALLOWANCE;
    finding f = finding_of(FOUND_WORKING, !is_node             ? "met the check that runs there"
                                          : theirs->is_elastic ? "met its node, in elastic mode"
                                                               : "met its node");
    if (theirs->version != WIRE_VERSION)
        f = finding_of(FOUND_VERSION, "it speaks version %u of the protocol, and this site %u",
                       theirs->version, WIRE_VERSION);
    else if (theirs->catalogue != m->node.catalogue)
        f = finding_of(FOUND_ALGORITHMS, "it has other algorithms built in");
    else if (!has_same_overlay(m, theirs))
        f = finding_of(FOUND_OVERLAY, "it has another overlay");
    f.is_from_node = is_node;
    return f;
}
