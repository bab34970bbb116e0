/* The control messages. The values travel on the wire. */
#ifndef ENGINE_NOTES_H
#define ENGINE_NOTES_H

typedef enum {
    /* group.c */
    NOTE_PRESENT, /* to neighbours: a bit for each node known to have started */
    NOTE_SHARING, /* to a neighbour in the same place: whether the two share memory */
    NOTE_READY,   /* up the tree: every link below is up; where they are */
    NOTE_GO,      /* down the tree: whether there is a board */
    NOTE_FAILED,  /* on every link: status, text */
    NOTE_ENDING, /* along the tree: the worker that left, the calls that it finished in each team */
    NOTE_WORKING, /* along the tree: calls still move, so those that left must stay */
    NOTE_IDLE,    /* up the tree: no call runs below */
    NOTE_ENDED,   /* down the tree */
    /* plans.c */
    NOTE_NEED_PLAN, /* to the leader: a key */
    NOTE_PLAN,      /* from the leader: a key, and its plan or an error */
    /* aborts.c */
    NOTE_ABORT, /* along the tree: call, status, text */
    /* catch_up.c */
    NOTE_MISSED, /* to a broadcast's root: call, the elements that were dropped, a tag */
    /* summons.c */
    NOTE_SUMMONS, /* along the tree: a worker waits in a round, or that has failed */
    /* disband.c */
    NOTE_QUIT,    /* to the leader: a team in which this worker has made its last call, its size,
                     its pairs */
    NOTE_DISBAND, /* down the tree: a team that all its members have quit, its pairs */
    /* watch.c */
    NOTE_WAITING,   /* to a team's rank 0: call, descriptor */
    NOTE_ROLL_CALL, /* from there: call, the workers that have not made it */
    /* elastic/commit.c */
    NOTE_HOLDING, /* up the tree: how many results every worker below holds */
    NOTE_COMMIT,  /* down the tree: how many calls have ended; the latest round of measuring */
    /* elastic/measuring.c */
    NOTE_LOADS, /* to the leader: what each link has carried in a round */
    /* elastic/petitions.c, all to the leader */
    NOTE_GIVE_UP, /* call, status, text */
    NOTE_SEAT,    /* this worker waits in fedcomm_sync */
    NOTE_GUEST,   /* its key, its address, its token's id and expiry */
    NOTE_OVERLAY, /* the text of a later revision */
    /* elastic/post.c */
    NOTE_BULLETIN, /* to neighbours, outside any view */
    NOTE_KIND_COUNT
} note_kind;

#endif
