/* For commands that build their messages of many small JSON values. One that went missing for lack
 * of memory would change a message's meaning, as when a task's status reads as 0. */
#ifndef CLI_JSON_MEMORY_H
#define CLI_JSON_MEMORY_H

/* From now on, an allocation of jansson's that fails is tried for a moment more, and then ends the
 * program with an error. Call it before any thread starts. */
void insist_on_memory_for_json(void);

#endif
