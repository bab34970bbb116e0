/* Checks what neighbours send for a run, and hands it to the run's streams. */
#ifndef ENGINE_INTAKE_H
#define ENGINE_INTAKE_H

#include "libfedcomm/engine/run.h"

/* Where the cipher may write a segment at once, or NULL. */
uint8_t *intake_landing(run *r, uint32_t neighbour, const record *arriving);

/* A segment, a credit or a want. May take the entry's block. A failure ends only this call. */
fc_status intake_record(run *r, uint32_t neighbour, frame_entry *entry, fc_error *error);

#endif
