/* The command line of the actions of `fedcomm overlay`. */
#ifndef CLI_OVERLAY_REQUEST_H
#define CLI_OVERLAY_REQUEST_H

#include <getopt.h>

#include "topology/graph.h"

typedef enum {
    FLAG_ADDRESS = 1,
    FLAG_BANDWIDTH,
    FLAG_CLOSED,
    FLAG_EXPIRES,
    FLAG_FINGERPRINT,
    FLAG_FOLLOWS,
    FLAG_JSON,
    FLAG_KEY,
    FLAG_LINK,
    FLAG_MINIMUM,
    FLAG_OPEN,
    FLAG_OWNER,
    FLAG_ROLE,
    FLAG_SECURE,
    FLAG_VOTER,
    FLAG_COUNT
} overlay_flag;

#define COMMON_OPTIONS                                                                             \
    {"json", no_argument, NULL, FLAG_JSON}, {"help", no_argument, NULL, 'h'},                      \
    {                                                                                              \
        0                                                                                          \
    }

typedef struct {
    overlay_flag flag;
    const char *value;
} given_flag;

typedef struct {
    const char *path, *subject;
    const char *value[FLAG_COUNT]; /* the last given; "" for a flag that takes none; or NULL */
    given_flag *flags;             /* in order, for those that repeat */
    size_t flag_count;
} overlay_request;

typedef struct {
    const char *help;
    const struct option *options;
    const char *subject; /* what follows FILE, such as "a node's name"; or NULL */
    unsigned required;   /* a bit for each flag */
    /* FC_INVALID if the arguments are wrong whatever the files hold. */
    fc_status (*run)(const overlay_request *asked, fc_error *error);
} overlay_action;

/* Returns the exit status. */
int request_run(const overlay_action *action, int argc, char **argv);

/* `given` is a public key, or a file that holds one. No error quotes what may be a secret. */
fc_status request_public_key(const char *given, const char *option, graph_key *key,
                             fc_error *error);
fc_status request_node(const graph *g, const char *name, uint32_t *node, fc_error *error);

int command_overlay_add(int argc, char **argv);
int command_overlay_revoke(int argc, char **argv);
int command_overlay_rotate(int argc, char **argv);
int command_overlay_set(int argc, char **argv);
int command_overlay_sign(int argc, char **argv);
int command_overlay_token(int argc, char **argv);
int command_overlay_verify(int argc, char **argv);

#endif
