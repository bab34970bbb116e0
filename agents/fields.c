#include "agents/fields.h"

#include "base/text.h"

bool json_has_more_than(const char *text, size_t length, size_t values)
{
    size_t count = 1;
    bool is_quoted = false;
    for (size_t at = 0; at < length && count <= values; at++) {
        count += !is_quoted && (text[at] == ',' || text[at] == '[' || text[at] == '{');
        is_quoted ^= text[at] == '"';
        at += text[at] == '\\';
    }
    return count > values;
}

const char *field_text(const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));
    return text ? text : "";
}

json_int_t field_number(const json_t *object, const char *name)
{
    return json_integer_value(json_object_get(object, name));
}

/* `text[length]` is zero. */
void tame_text(char *text, size_t length)
{
    for (size_t at = 0; at < length;) {
        uint32_t code = 0;
        size_t size = text[at] ? text_decode(text + at, &code) : 0;
        bool is_control =
            code < ' ' ? code != '\n' && code != '\t' && code != '\r' : code >= 0x7f && code < 0xa0;
        if (size == 0 || is_control)
            text[at++] = '?';
        else
            at += size;
    }
}

json_t *json_tamed(const char *text)
{
    json_t *value = json_string_nocheck(text);
    if (value)
        tame_text((char *)json_string_value(value), json_string_length(value));
    return value;
}
