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
