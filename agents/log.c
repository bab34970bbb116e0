#include "agents/log.h"

#include <stdlib.h>
#include <time.h>

#include "base/escape.h"
#include "base/memory_stream.h"
#include "libfedcomm/host/settings.h"

static void print_line(FILE *out, const char *node_name, log_level level, const char *text)
{
    struct timespec now;
    struct tm parts;
    char day_and_time[32];
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(day_and_time, sizeof day_and_time, "%Y-%m-%dT%H:%M:%S", gmtime_r(&now.tv_sec, &parts));
    fprintf(out, "{\"time\": \"%s.%03ldZ\", \"level\": \"%s\", \"node\": ", day_and_time,
            now.tv_nsec / 1000000, log_level_name(level));
    json_print_string(out, node_name);
    fputs(", \"message\": ", out);
    json_print_string(out, text);
    fputs("}\n", out);
}

/* It leaves in one piece, unless memory has run out, which may be what it has to say. */
void log_as_json(const char *node_name, log_level level, const char *text)
{
    char *line = NULL;
    size_t length = 0;
    FILE *out = memory_stream_open(&line, &length);
    if (out)
        print_line(out, node_name, level, text);
    flockfile(stderr);
    if (out && fclose(out) == 0)
        fwrite(line, 1, length, stderr);
    else
        print_line(stderr, node_name, level, text);
    funlockfile(stderr);
    free(line);
}

void log_formatted(const char *node_name, log_level level, const char *format, va_list arguments)
{
    char text[2 * FC_ERROR_TEXT];
    vsnprintf(text, sizeof text, format, arguments);
    log_as_json(node_name, level, text);
}
