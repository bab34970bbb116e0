#include "base/array.h"
#include "cli/actions.h"
#include "cli/command.h"

static const command_action actions[] = {
    {"import", "topo import", "turn a file of another format into an overlay", command_topo_import},
    {"gen", "topo gen", "generate a ring, a torus, a fat-tree, a random graph...",
     command_topo_gen},
    {"show", "topo show", "describe an overlay, and draw it", command_topo_show},
    {"export", "topo export", "write an overlay as DOT, GraphML or JSON", command_topo_export},
};

const action_menu topo_menu = {"topo", "Make, inspect and convert overlays.",
                               "  fedcomm topo import Geant2012.gml > geant.yaml\n"
                               "  fedcomm topo gen ring 16 > ring.yaml\n"
                               "  fedcomm topo show geant.yaml --svg geant.svg\n",
                               actions, FC_COUNT(actions)};

int command_topo(int argc, char **argv)
{
    return run_action(&topo_menu, argc, argv);
}
