/* The key file:
 *
 *   # comments
 *   fedcomm-key: 1
 *   public: <base64>
 *   secret: <base64>
 *
 * `public` is there to be looked up, and shows a damaged secret. It may be left out. The key of an
 * overlay's owner begins with `fedcomm-owner-key` instead.
 */
#include "libfedcomm/security/keys.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libfedcomm/security/private_file.h"

enum { FORMAT_VERSION = 1, MAX_FILE_BYTES = 4096 };

typedef struct {
    const char *header, *whose, *maker;
    void (*from_secret)(const uint8_t secret[KEY_BYTES], key_pair *out);
} key_kind;

static const key_kind node_kind = {"fedcomm-key:", "a node's", "`fedcomm keygen` or `fedcomm init`",
                                   key_from_secret};
static const key_kind owner_kind = {"fedcomm-owner-key:", "an owner's", "`fedcomm keygen --owner`",
                                    owner_key_from_seed};

static bool write_all(int fd, const char *text, size_t length)
{
    while (length > 0) {
        ssize_t written = write(fd, text, length);
        if (written < 0 && errno != EINTR)
            return false;
        if (written > 0) {
            text += written;
            length -= (size_t)written;
        }
    }
    return true;
}

static bool write_key(int fd, const key_kind *kind, const key_pair *key)
{
    key_text public_key = key_to_base64(key->public_key), secret;
    /* Not key_to_base64, whose return may leave a copy on the stack. */
    sodium_bin2base64(secret.text, sizeof secret.text, key->secret, KEY_BYTES,
                      sodium_base64_VARIANT_ORIGINAL);
    char text[256];
    snprintf(text, sizeof text,
             "# Keep this file private. Only the public half goes in the overlay.\n"
             "%s %d\npublic: %s\nsecret: %s\n",
             kind->header, FORMAT_VERSION, public_key.text, secret.text);
    bool written = write_all(fd, text, strlen(text));
    sodium_memzero(&secret, sizeof secret);
    sodium_memzero(text, sizeof text);
    return written;
}

/* Makes the new name durable too, where the file system allows it. */
static void sync_folder_of(const char *path)
{
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    int fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0) {
        fsync(fd);
        close(fd);
    }
}

static fc_status create(const key_kind *kind, const char *path, const key_pair *key,
                        fc_error *error)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0 && errno == EEXIST)
        return fc_fail(
            error, FC_CONFIG,
            "%s already exists, and a key file is never replaced; its 'public:' line has "
            "the public half",
            path);
    if (fd < 0)
        return fc_fail_system(error, errno, "cannot create the key file %s", path);

    int cause = write_key(fd, kind, key) && fsync(fd) == 0 ? 0 : errno;
    if (close(fd) != 0 && cause == 0)
        cause = errno;
    if (cause != 0) {
        unlink(path);
        return fc_fail_system(error, cause, "cannot write the key file %s", path);
    }
    sync_folder_of(path);
    return FC_OK;
}

fc_status key_file_write(const char *path, const key_pair *key, fc_error *error)
{
    return create(&node_kind, path, key, error);
}

fc_status owner_key_file_write(const char *path, const key_pair *key, fc_error *error)
{
    return create(&owner_kind, path, key, error);
}

typedef struct {
    const char *start, *end;
} span;

typedef struct {
    span rest;
    unsigned number; /* of the line last returned */
} line_reader;

static size_t span_length(span text)
{
    return (size_t)(text.end - text.start);
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r';
}

static span trim(span text)
{
    while (text.start < text.end && is_blank(text.start[0]))
        text.start++;
    while (text.start < text.end && is_blank(text.end[-1]))
        text.end--;
    return text;
}

/* If `text` starts with `prefix`, leaves what follows it. */
static bool take(span *text, const char *prefix)
{
    size_t length = strlen(prefix);
    if (span_length(*text) < length || memcmp(text->start, prefix, length) != 0)
        return false;
    *text = trim((span){text->start + length, text->end});
    return true;
}

/* Skips blank lines and comments. */
static bool next_line(line_reader *lines, span *line)
{
    span *rest = &lines->rest;
    while (rest->start < rest->end) {
        const char *newline = memchr(rest->start, '\n', span_length(*rest));
        newline = newline ? newline : memchr(rest->start, '\r', span_length(*rest));
        *line = trim((span){rest->start, newline ? newline : rest->end});
        rest->start = newline ? newline + 1 : rest->end;
        lines->number++;
        if (span_length(*line) > 0 && line->start[0] != '#')
            return true;
    }
    return false;
}

static bool is_bare_key(span text)
{
    uint8_t key[KEY_BYTES];
    bool decoded = key_from_base64(text.start, span_length(text), key);
    sodium_memzero(key, sizeof key);
    return decoded;
}

/* Says what was given in place of a key file, where that can be told. */
static fc_status refuse_other_file(const key_kind *kind, const char *path, line_reader lines,
                                   fc_error *error)
{
    span line;
    if (!next_line(&lines, &line))
        return fc_fail(error, FC_CONFIG, "%s holds no key; %s makes one", path, kind->maker);
    const key_kind *other = kind == &node_kind ? &owner_kind : &node_kind;
    if (take(&line, other->header))
        return fc_fail(error, FC_CONFIG, "%s is %s key, not %s; give the key file that %s wrote",
                       path, other->whose, kind->whose, kind->maker);
    if (is_bare_key(line) || take(&line, "public:"))
        return fc_fail(error, FC_CONFIG,
                       "%s looks like a public key, which belongs in the overlay; give the key "
                       "file that %s wrote",
                       path, kind->maker);
    do {
        if (take(&line, "fedcomm:") || take(&line, "nodes:"))
            return fc_fail(error, FC_CONFIG, "%s is an overlay, not a key file; give %s", path,
                           kind == &node_kind ? "this node's NAME.key" : "its owner's key");
    } while (next_line(&lines, &line));
    return fc_fail(error, FC_CONFIG, "%s is not a key file: it does not begin with \"%s %d\"", path,
                   kind->header, FORMAT_VERSION);
}

/* 0 unless `text` is a short number. */
static unsigned parse_version(span text)
{
    if (span_length(text) > 6)
        return 0;
    unsigned version = 0;
    for (const char *c = text.start; c < text.end; c++) {
        if (*c < '0' || *c > '9')
            return 0;
        version = version * 10 + (unsigned)(*c - '0');
    }
    return version;
}

static fc_status parse_header(const key_kind *kind, const char *path, line_reader *lines,
                              fc_error *error)
{
    const line_reader from_start = *lines;
    span line;
    if (!next_line(lines, &line) || !take(&line, kind->header))
        return refuse_other_file(kind, path, from_start, error);
    unsigned version = parse_version(line);
    if (version == 0)
        return fc_fail(error, FC_CONFIG, "%s:%u: the format version must be a number from 1", path,
                       lines->number);
    if (version > FORMAT_VERSION)
        return fc_fail(error, FC_CONFIG,
                       "%s has key format %u, but this fedcomm reads only format %d; upgrade it",
                       path, version, FORMAT_VERSION);
    return FC_OK;
}

static fc_status parse_fields(const key_kind *kind, const char *path, line_reader *lines,
                              key_pair *out, fc_error *error)
{
    uint8_t stated_public[KEY_BYTES];
    bool has_secret = false, has_public = false;
    span line;
    while (next_line(lines, &line)) {
        bool is_secret = take(&line, "secret:");
        bool *seen = is_secret ? &has_secret : &has_public;
        if ((!is_secret && !take(&line, "public:")) || *seen)
            return fc_fail(error, FC_CONFIG,
                           "%s:%u: expected one \"public:\" and one \"secret:\" line", path,
                           lines->number);
        *seen = true;
        if (!key_from_base64(line.start, span_length(line),
                             is_secret ? out->secret : stated_public))
            return fc_fail(error, FC_CONFIG, "%s:%u: a key must be 44 characters of base64", path,
                           lines->number);
    }
    if (!has_secret)
        return fc_fail(error, FC_CONFIG, "%s has no \"secret:\" line", path);
    kind->from_secret(out->secret, out);
    if (has_public && memcmp(stated_public, out->public_key, KEY_BYTES) != 0)
        return fc_fail(error, FC_CONFIG, "%s is damaged: its public and secret halves do not match",
                       path);
    return FC_OK;
}

/* The wrong file is named first: `chmod 600` would be poor advice for an overlay. */
static fc_status parse(const key_kind *kind, const char *path, span text, const struct stat *info,
                       key_pair *out, fc_error *error)
{
    line_reader lines = {.rest = text};
    if (take(&lines.rest, "\xff\xfe") || take(&lines.rest, "\xfe\xff"))
        return fc_fail(error, FC_CONFIG, "%s is in UTF-16; save it as UTF-8", path);
    take(&lines.rest, "\xef\xbb\xbf");
    fc_status status = parse_header(kind, path, &lines, error);
    if (status != FC_OK)
        return status;
    if (span_length(text) > MAX_FILE_BYTES)
        return fc_fail(error, FC_CONFIG, "%s is too large for a key file (over %d bytes)", path,
                       MAX_FILE_BYTES);
    if (!file_is_private(info))
        return fc_fail(error, FC_SECURITY,
                       "the key file %s is open to other users (mode %03o); run: chmod 600 %s",
                       path, (unsigned)info->st_mode & 0777, path);
    return parse_fields(kind, path, &lines, out, error);
}

/* The length, or -1. */
static ssize_t read_up_to(int fd, char *text, size_t capacity)
{
    size_t length = 0;
    while (length < capacity) {
        ssize_t got = read(fd, text + length, capacity - length);
        if (got == 0)
            break;
        if (got < 0 && errno != EINTR)
            return -1;
        if (got > 0)
            length += (size_t)got;
    }
    return (ssize_t)length;
}

static fc_status read_key(const key_kind *kind, int fd, const char *path, key_pair *out,
                          fc_error *error)
{
    struct stat info;
    if (fstat(fd, &info) != 0)
        return fc_fail_system(error, errno, "cannot read the key file %s", path);
    if (!S_ISREG(info.st_mode))
        return fc_fail(error, FC_CONFIG, "the key file %s is %s", path,
                       S_ISDIR(info.st_mode) ? "a folder" : "not a regular file");

    char text[MAX_FILE_BYTES + 1];
    ssize_t length = read_up_to(fd, text, sizeof text);
    fc_status status = length < 0
                           ? fc_fail_system(error, errno, "cannot read the key file %s", path)
                           : parse(kind, path, (span){text, text + length}, &info, out, error);
    sodium_memzero(text, sizeof text);
    return status;
}

/* A "path" may be the secret itself, pasted where its file's name belongs. */
static fc_status refuse_path(const char *path, int cause, fc_error *error)
{
    if (strstr(path, "secret:") || is_bare_key((span){path, path + strlen(path)}))
        return fc_fail(error, FC_CONFIG, "expected the path of a key file, but got a key itself");
    return fc_fail_system(error, cause, "cannot open the key file %s", path);
}

static fc_status load(const key_kind *kind, const char *path, key_pair *out, fc_error *error)
{
    /* Without O_NONBLOCK, opening a pipe waits for a writer. */
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    fc_status status =
        fd < 0 ? refuse_path(path, errno, error) : read_key(kind, fd, path, out, error);
    if (fd >= 0)
        close(fd);
    if (status != FC_OK)
        key_wipe(out);
    return status;
}

fc_status key_file_read(const char *path, key_pair *out, fc_error *error)
{
    return load(&node_kind, path, out, error);
}

fc_status owner_key_file_read(const char *path, key_pair *out, fc_error *error)
{
    return load(&owner_kind, path, out, error);
}
