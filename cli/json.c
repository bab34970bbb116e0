#include "cli/json.h"

#include "base/text.h"

void json_print_string(FILE *file, const char *text)
{
    fputc('"', file);
    while (*text) {
        uint32_t code;
        size_t length = text_decode(text, &code);
        if (length == 0)
            fputs("\\ufffd", file);
        else if (code == '"' || code == '\\')
            fprintf(file, "\\%c", *text);
        else if (code < ' ')
            fprintf(file, "\\u%04x", code);
        else
            fwrite(text, 1, length, file);
        text += length ? length : 1;
    }
    fputc('"', file);
}
