#include "cli/overlay/request.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/file.h"
#include "base/suggest.h"
#include "cli/command.h"
#include "cli/flags.h"
#include "libfedcomm/security/keys.h"
#include "topology/base64.h"

enum { MOST_KEY_FILE_BYTES = 4096 };

static int read_flags(const overlay_action *action, int argc, char **argv, overlay_request *asked)
{
    for (int flag; (flag = getopt_long(argc, argv, ":h", action->options, NULL)) != -1;) {
        if (flag >= FLAG_COUNT)
            return flags_help_or_complain(flag, argv, action->options, action->help);
        asked->value[flag] = optarg ? optarg : "";
        asked->flags[asked->flag_count++] = (given_flag){(overlay_flag)flag, asked->value[flag]};
    }
    return GO_ON;
}

static int read_operands(const overlay_action *action, int argc, char **argv,
                         overlay_request *asked)
{
    if (argc - optind != (action->subject ? 2 : 1))
        return complain_of_usage(argv[0], "%s takes one overlay file%s%s", argv[0],
                                 action->subject ? ", and then " : "",
                                 action->subject ? action->subject : "");
    asked->path = argv[optind];
    asked->subject = argv[optind + 1];
    for (const struct option *o = action->options; o->name; o++)
        if (o->val < FLAG_COUNT && action->required >> o->val & 1 && !asked->value[o->val])
            return complain_of_usage(argv[0], "%s needs --%s", argv[0], o->name);
    return GO_ON;
}

int request_run(const overlay_action *action, int argc, char **argv)
{
    overlay_request asked = {.flags = fc_zeroed((size_t)argc, sizeof *asked.flags)};
    if (!asked.flags)
        return complain("out of memory");
    int status = read_flags(action, argc, argv, &asked);
    if (status == GO_ON)
        status = read_operands(action, argc, argv, &asked);
    if (status == GO_ON) {
        fc_error error;
        fc_status outcome = action->run(&asked, &error);
        status = outcome == FC_OK ? EXIT_SUCCESS : complain_of(argv[0], &error);
    }
    free(asked.flags);
    return status;
}

static fc_status parse_key_file(char *text, size_t length, const char *path, graph_key *key,
                                fc_error *error)
{
    base64_squeeze(text, FC_MIN(length, MOST_KEY_FILE_BYTES));
    if (strstr(text, "secret:"))
        return fc_fail(error, FC_CONFIG,
                       "%s holds a secret key, which stays at its site; give the value on its "
                       "'public:' line",
                       path);
    if (!base64_parse(text, key->bytes, sizeof key->bytes))
        return fc_fail(error, FC_CONFIG,
                       "%s holds no public key; it should hold just the 44 characters that "
                       "'fedcomm keygen' prints",
                       path);
    return FC_OK;
}

fc_status request_public_key(const char *given, const char *option, graph_key *key, fc_error *error)
{
    if (base64_parse(given, key->bytes, sizeof key->bytes))
        return FC_OK;
    char *text;
    size_t length;
    int cause = file_read(given, MOST_KEY_FILE_BYTES, &text, &length);
    if (cause != 0 && strchr(given, '.')) /* no key has a dot */
        return fc_fail_system(error, cause, "%s: cannot read %s", option, given);
    if (cause != 0)
        return fc_fail(error, FC_CONFIG,
                       "%s takes the 44 characters that 'fedcomm keygen' prints, or a file that "
                       "holds them; got %zu characters, which as a file give: %s",
                       option, strlen(given), strerror(cause));
    fc_status status = parse_key_file(text, length, given, key, error);
    sodium_memzero(text, length);
    free(text);
    return status;
}

fc_status request_node(const graph *g, const char *name, uint32_t *node, fc_error *error)
{
    *node = graph_find_name(g, name);
    if (*node != NO_NODE)
        return FC_OK;
    suggestion close = {.word = name};
    for (uint32_t n = 0; n < g->node_count; n++)
        suggestion_offer(&close, g->nodes[n].name);
    if (close.best)
        return fc_fail(error, FC_CONFIG, "unknown node '%.60s'; did you mean '%.60s'?", name,
                       close.best);
    return fc_fail(error, FC_CONFIG,
                   "unknown node '%.60s'; list it first, with 'fedcomm overlay add'", name);
}
