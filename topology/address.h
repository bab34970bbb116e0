/* Addresses as text: host:port, or [IPv6]:port. */
#ifndef TOPOLOGY_ADDRESS_H
#define TOPOLOGY_ADDRESS_H

#include <stdint.h>

#include "base/error.h"

enum { ADDRESS_MAX_HOST = 253 };

typedef struct {
    char host[ADDRESS_MAX_HOST + 1]; /* names in lower case, IP addresses in their usual form */
    uint16_t port;
} parsed_address;

typedef struct {
    char text[ADDRESS_MAX_HOST + sizeof "[]:65535"];
} address_text;

/* Looks up no names. Fails with FC_INVALID and a sentence that suggests a form. */
fc_status address_parse(const char *text, parsed_address *out, fc_error *error);
address_text address_format(const char *host, uint16_t port);

#endif
