#include <stdlib.h>
#define KNOB(name, fallback)                                                                       \
    (__extension__({                                                                               \
        static double v_ = -1;                                                                     \
        if (v_ < 0) {                                                                              \
            const char *s_ = getenv("K_" name);                                                    \
            v_ = s_ ? strtod(s_, NULL) : (fallback);                                               \
        }                                                                                          \
        v_;                                                                                        \
    }))
#include <stdio.h>
#ifndef TRACE
static inline FILE *trace_file(unsigned self) { extern FILE *trace_out; if (!trace_out && getenv("K_TRACE")) { char p[64]; snprintf(p, sizeof p, "/tmp/tr/%u", self); trace_out = fopen(p, "w"); setvbuf(trace_out, malloc(1<<24), _IOFBF, 1<<24);} return trace_out; }
#define TRACE(n, ...) do { if (KNOB("TRACE", 0)) fprintf(trace_file((n)->self), __VA_ARGS__); } while (0)
#endif
