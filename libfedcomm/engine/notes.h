/* The control messages. The values travel on the wire. */
#ifndef ENGINE_NOTES_H
#define ENGINE_NOTES_H

typedef enum {
    /* group.c */
    NOTE_PRESENT, /* to neighbours: a bit for each node known to have started */
    NOTE_READY,   /* up the tree: every link below is up */
    NOTE_GO,      /* down the tree */
    NOTE_FAILED,  /* on every link: status, text */
    NOTE_ENDING,  /* along the tree: the worker that left, the calls that it finished */
    NOTE_IDLE,    /* up the tree: no call runs below */
    NOTE_ENDED,   /* down the tree */
    /* plans.c */
    NOTE_NEED_PLAN, /* to the leader: a key */
    NOTE_PLAN,      /* from the leader: a key, and its plan or an error */
    /* calls.c */
    NOTE_ABORT,     /* along the tree: call, status, text */
    NOTE_WAITING,   /* to the leader: call, descriptor */
    NOTE_ROLL_CALL, /* from the leader: call, the workers that have not made it */
    NOTE_KIND_COUNT
} note_kind;

#endif
