#include "topology/json_text.h"

#include <errno.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"

enum { MOST_DEPTH = 2048, MOST_QUOTED = 20, EXPONENT_ROOM = 24 };
#define MOST_EXPONENT 1000000000000000LL

typedef struct {
    const char *at, *end;
    bool rejects_duplicates;
    const char *mistake; /* a failure without one is for lack of memory */
    char *scratch;
    size_t capacity;
} parser;

static json_t *refuse(parser *p, const char *mistake)
{
    p->mistake = mistake;
    return NULL;
}

static bool is_at(const parser *p, const char *signs)
{
    return p->at < p->end && *p->at && strchr(signs, *p->at);
}

static size_t skip(parser *p, const char *signs)
{
    const char *start = p->at;
    while (is_at(p, signs))
        p->at++;
    return (size_t)(p->at - start);
}

static bool take(parser *p, const char *signs)
{
    bool found = is_at(p, signs);
    p->at += found;
    return found;
}

static bool take_after_spaces(parser *p, const char *signs)
{
    skip(p, " \t\r\n");
    return take(p, signs);
}

static bool take_word(parser *p, const char *word)
{
    size_t length = strlen(word);
    bool found = (size_t)(p->end - p->at) >= length && memcmp(p->at, word, length) == 0;
    p->at += found ? length : 0;
    return found;
}

/* The text from `start` to here, with a zero after it. */
static char *copy_from(parser *p, const char *start)
{
    size_t length = (size_t)(p->at - start);
    if (!FC_RESERVE(p->scratch, p->capacity, length + EXPONENT_ROOM) || !p->scratch)
        return NULL;
    memcpy(p->scratch, start, length);
    p->scratch[length] = '\0';
    return p->scratch;
}

/* The point goes into the exponent, since strtod takes the locale's. */
static double real_of(char *text)
{
    size_t length = strcspn(text, "eE");
    long long exponent = text[length] ? strtoll(text + length + 1, NULL, 10) : 0;
    char *point = strchr(text, '.');
    size_t decimals = point ? (size_t)(text + --length - point) : 0;
    if (point)
        memmove(point, point + 1, decimals);
    snprintf(text + length, EXPONENT_ROOM, "e%lld",
             FC_MAX(exponent, -MOST_EXPONENT) - (long long)decimals);
    return strtod(text, NULL);
}

static json_t *read_number(parser *p)
{
    const char *start = p->at;
    take(p, "-");
    bool good = take(p, "0") ? !is_at(p, TEXT_DIGITS) : skip(p, TEXT_DIGITS) > 0;
    bool is_whole = !is_at(p, ".eE");
    if (take(p, "."))
        good &= skip(p, TEXT_DIGITS) > 0;
    if (take(p, "eE")) {
        take(p, "+-");
        good &= skip(p, TEXT_DIGITS) > 0;
    }
    char *text = copy_from(p, start);
    if (!text)
        return NULL;
    errno = 0;
    json_int_t whole = is_whole ? strtoll(text, NULL, 10) : 0;
    double real = is_whole ? 0 : real_of(text);
    if (good && (is_whole ? errno != ERANGE : isfinite(real)))
        return is_whole ? json_integer(whole) : json_real(real);
    p->at = start;
    return refuse(p, good ? "a number is too large" : "a number is malformed");
}

/* Of a \uXXXX, which it passes; or 0. */
static uint32_t take_unit(const char **at)
{
    char digits[5] = "";
    if (strncmp(*at, "\\u", 2) != 0 || strnlen(*at, 6) < 6)
        return 0;
    memcpy(digits, *at + 2, 4);
    *at += 6;
    return text_made_of(digits, TEXT_DIGITS "abcdefABCDEF") ? (uint32_t)strtoul(digits, NULL, 16)
                                                            : 0;
}

/* The character that an escape stands for, or 0. */
static uint32_t take_escape(const char **at)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = (*at)[1] ? strchr(letters, (*at)[1]) : NULL;
    if (letter) {
        *at += 2;
        return (uint32_t)meanings[letter - letters];
    }
    uint32_t high = take_unit(at);
    if (high < 0xd800 || high > 0xdfff)
        return high;
    uint32_t low = take_unit(at);
    bool is_pair = high < 0xdc00 && low >= 0xdc00 && low <= 0xdfff;
    return is_pair ? 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00) : 0;
}

static char *put_character(char *out, uint32_t code)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)(leads[more] | code >> (6 * more));
    while (more-- > 0)
        *out++ = (char)(0x80 | (code >> (6 * more) & 0x3f));
    return out;
}

/* After its opening quote. No escape is shorter than its meaning, so it is undone in place. */
static json_t *read_string(parser *p)
{
    const char *start = p->at;
    for (; p->at < p->end && *p->at != '"' && (uint8_t)*p->at >= ' '; p->at++)
        p->at += *p->at == '\\' && p->end - p->at > 1 && p->at[1];
    char *text = copy_from(p, start), *out = text;
    if (!text)
        return NULL;
    if (!take(p, "\""))
        return refuse(p, "a string is not closed, or holds a control character");
    for (const char *at = text; *at;) {
        const char *first = at;
        uint32_t code = 0;
        if (*at == '\\')
            code = take_escape(&at);
        else
            at += text_decode(at, &code);
        if (at == first || code == 0) {
            p->at = start + (first - text);
            return refuse(p, *first == '\\' ? "an escape is invalid" : "a string is not UTF-8");
        }
        out = put_character(out, code);
    }
    return json_stringn_nocheck(text, (size_t)(out - text));
}

static json_t *read_value(parser *p, int depth);

static bool read_item(parser *p, json_t *list, int depth)
{
    return json_array_append_new(list, read_value(p, depth)) == 0;
}

static bool read_member(parser *p, json_t *object, int depth)
{
    bool is_quoted = take_after_spaces(p, "\"");
    const char *start = p->at - is_quoted;
    json_t *key = is_quoted ? read_string(p) : refuse(p, "expected a name in double quotes");
    const char *name = json_string_value(key);
    json_t *value = NULL;
    if (key && p->rejects_duplicates && json_object_get(object, name)) {
        p->at = start;
        refuse(p, "a name is a duplicate");
    } else if (key) {
        value = take_after_spaces(p, ":") ? read_value(p, depth) : refuse(p, "expected a colon");
    }
    bool good = value && json_object_set_new_nocheck(object, name, value) == 0;
    json_decref(key);
    return good;
}

/* After its opening bracket. */
static json_t *read_container(parser *p, bool is_list, int depth)
{
    const char *closing = is_list ? "]" : "}";
    json_t *all = is_list ? json_array() : json_object();
    if (!all || take_after_spaces(p, closing))
        return all;
    bool good;
    do
        good = is_list ? read_item(p, all, depth) : read_member(p, all, depth);
    while (good && take_after_spaces(p, ","));
    if (good && take(p, closing))
        return all;
    json_decref(all);
    return good ? refuse(p, is_list ? "expected a comma or ]" : "expected a comma or }") : NULL;
}

static json_t *read_value(parser *p, int depth)
{
    if (depth == MOST_DEPTH)
        return refuse(p, "values are nested too deeply");
    if (take_after_spaces(p, "[{"))
        return read_container(p, p->at[-1] == '[', depth + 1);
    if (take(p, "\""))
        return read_string(p);
    if (is_at(p, "-" TEXT_DIGITS))
        return read_number(p);
    return take_word(p, "true")    ? json_true()
           : take_word(p, "false") ? json_false()
           : take_word(p, "null")  ? json_null()
                                   : refuse(p, "expected a value");
}

static void explain(const parser *p, const char *text, json_error_t *fault)
{
    *fault = (json_error_t){.line = 1, .position = (int)(p->at - text)};
    if (!p->mistake)
        return;
    for (const char *at = text; at < p->at; at++)
        fault->line += *at == '\n';
    int quoted = 0;
    while (quoted < FC_MIN(p->end - p->at, MOST_QUOTED) && p->at[quoted] >= ' ' &&
           p->at[quoted] <= '~')
        quoted++;
    if (quoted > 0)
        snprintf(fault->text, sizeof fault->text, "%s, at '%.*s'", p->mistake, quoted, p->at);
    else
        snprintf(fault->text, sizeof fault->text, "%s%s", p->mistake,
                 p->at == p->end ? ", where the text ends" : "");
}

json_t *json_parse(const char *text, size_t length, size_t flags, json_error_t *fault)
{
    parser p = {
        .at = text, .end = text + length, .rejects_duplicates = flags & JSON_REJECT_DUPLICATES};
    skip(&p, " \t\r\n");
    json_t *parsed = (flags & JSON_DECODE_ANY) || is_at(&p, "[{") ? read_value(&p, 0)
                                                                  : refuse(&p, "expected [ or {");
    if (parsed && !(flags & JSON_DISABLE_EOF_CHECK)) {
        skip(&p, " \t\r\n");
        if (p.at < p.end) {
            json_decref(parsed);
            parsed = refuse(&p, "expected the end of the text");
        }
    }
    if (fault)
        explain(&p, text, fault);
    free(p.scratch);
    errno = parsed || p.mistake ? 0 : ENOMEM;
    return parsed;
}

json_t *json_parse_string(const char *text, size_t flags)
{
    return json_parse(text, strlen(text), flags, NULL);
}
