#include "topology/address.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define NAME_CHARACTERS TEXT_LETTERS TEXT_DIGITS "-._"

static const char *const wildcard_advice = "write the address that peers dial, not a wildcard";

/* Each of these returns advice, or NULL if it has read the text. */
static const char *read_port(const char *text, uint16_t *port)
{
    unsigned long number = text_made_of(text, TEXT_DIGITS) ? strtoul(text, NULL, 10) : 0;
    if (number < 1 || number > UINT16_MAX)
        return "end it with a port from 1 to 65535, as in host:7400";
    *port = (uint16_t)number;
    return NULL;
}

static const char *read_ipv6(char *literal, parsed_address *out)
{
    char *zone = strchr(literal, '%');
    if (zone)
        *zone++ = '\0';
    struct in6_addr bytes;
    if (inet_pton(AF_INET6, literal, &bytes) != 1 ||
        (zone && (!text_made_of(zone, NAME_CHARACTERS) || strlen(zone) > 32)))
        return "put an IPv6 address in the brackets, as in \"[2001:db8::1]:7400\"";
    if (IN6_IS_ADDR_UNSPECIFIED(&bytes))
        return wildcard_advice;
    inet_ntop(AF_INET6, &bytes, out->host, sizeof out->host);
    size_t length = strlen(out->host);
    if (zone)
        snprintf(out->host + length, sizeof out->host - length, "%%%s", zone);
    return NULL;
}

static const char *read_name_or_ipv4(const char *host, parsed_address *out)
{
    struct in_addr bytes;
    if (strcmp(host, "*") == 0 || strcmp(host, "0.0.0.0") == 0)
        return wildcard_advice;
    if (strchr(host, ':'))
        return "write an IPv6 address in brackets, as in \"[2001:db8::1]:7400\"";
    if (!text_made_of(host, NAME_CHARACTERS) || host[0] == '.' || strstr(host, ".."))
        return "start it with an IP address, or a host name of letters, digits, dots and dashes";
    if (text_made_of(host, TEXT_DIGITS ".") && inet_pton(AF_INET, host, &bytes) != 1)
        return "write an IPv4 address as four numbers from 0 to 255, with no leading zeros";
    for (size_t i = 0; host[i]; i++)
        out->host[i] = text_lower(host[i]);
    return NULL;
}

static const char *read_address(const char *text, parsed_address *out)
{
    if (strstr(text, "://"))
        return "leave out the scheme, as in host:7400";
    const char *colon = strrchr(text, ':');
    const char *advice = read_port(colon ? colon + 1 : "", &out->port);
    if (advice)
        return advice;
    size_t length = (size_t)(colon - text);
    if (length > ADDRESS_MAX_HOST)
        return "keep the host name to 253 characters";
    char host[ADDRESS_MAX_HOST + 1] = "";
    memcpy(host, text, length);
    if (length < 2 || host[0] != '[' || host[length - 1] != ']')
        return read_name_or_ipv4(host, out);
    host[length - 1] = '\0';
    return read_ipv6(host + 1, out);
}

fc_status address_parse(const char *text, parsed_address *out, fc_error *error)
{
    *out = (parsed_address){0};
    const char *advice = read_address(text, out);
    if (advice)
        return fc_fail(error, FC_INVALID, "'%.80s' is not an address; %s", text, advice);
    return FC_OK;
}

address_text address_format(const char *host, uint16_t port)
{
    address_text out;
    bool ipv6 = strchr(host, ':') != NULL;
    snprintf(out.text, sizeof out.text, "%s%s%s:%u", ipv6 ? "[" : "", host, ipv6 ? "]" : "", port);
    return out;
}
