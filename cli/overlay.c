#include "base/array.h"
#include "cli/actions.h"
#include "cli/command.h"
#include "cli/overlay/request.h"

static const command_action actions[] = {
    {"add", "overlay add", "append a node, given its public key", command_overlay_add},
    {"rotate", "overlay rotate", "give a node a new key, and revoke its old one",
     command_overlay_rotate},
    {"revoke", "overlay revoke", "revoke a node, a key or a token", command_overlay_revoke},
    {"set", "overlay set",
     "set the voters, the minimum size, the secure rule, or whether guests may join",
     command_overlay_set},
    {"sign", "overlay sign", "sign it as its owner", command_overlay_sign},
    {"verify", "overlay verify", "check it, and print its fingerprint", command_overlay_verify},
    {"token", "overlay token", "make a token with which workers join an open overlay",
     command_overlay_token},
};

const action_menu overlay_menu = {
    "overlay", "Assemble an overlay from the sites' public keys, sign it and update it.",
    "  fedcomm overlay add sites.yaml paris --key paris.pub --address paris.example.org:7400\n"
    "  fedcomm overlay add sites.yaml clinic --key clinic.pub\n"
    "  fedcomm keygen --owner owner.key > owner.pub\n"
    "  fedcomm overlay sign sites.yaml --owner owner.key\n"
    "  fedcomm overlay verify sites.yaml --owner owner.pub\n",
    actions, FC_COUNT(actions)};

int command_overlay(int argc, char **argv)
{
    return run_action(&overlay_menu, argc, argv);
}
