/* Fetches an overlay's text. The path may be a pipe, so its size is not known ahead. */
#include "topology/overlay.h"

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"
#include "topology/document.h"

enum { READ_BYTES = 1 << 16 };

static fc_status unreadable(const char *path, int cause, fc_error *error)
{
    fc_error why;
    fc_fail_system(&why, cause, "cannot read the overlay");
    const mistakes report = {path, error};
    return MISTAKE(&report, 0, "%s", why.text);
}

/* Stops just past the limit, which the parser then reports. */
static fc_status read_all(FILE *file, const char *path, char **text, size_t *length,
                          fc_error *error)
{
    size_t capacity = 0;
    while (!feof(file) && *length <= DOCUMENT_MAX_BYTES) {
        if (!FC_RESERVE(*text, capacity, *length + READ_BYTES))
            return fc_out_of_memory(error);
        *length += fread(*text + *length, 1, READ_BYTES, file);
        if (ferror(file))
            return unreadable(path, errno, error);
    }
    return FC_OK;
}

fc_status overlay_read(const char *path, graph *out, fc_error *error)
{
    *out = (graph){0};
    FILE *file = fopen(path, "rbe");
    if (!file)
        return unreadable(path, errno, error);
    char *text = NULL;
    size_t length = 0;
    fc_status status = read_all(file, path, &text, &length, error);
    fclose(file);
    if (status == FC_OK)
        status = overlay_parse(text, length, path, out, error);
    free(text);
    return status;
}
