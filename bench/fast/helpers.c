/* Prints the bytes a second at which frames are sealed: alone, and with one helper thread. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "libfedcomm/transport/helpers.h"
#include "libfedcomm/wire/frame.h"

enum { BYTES = 256 << 20, SEGMENT = 64 << 10 };

static double sealing_rate(const uint8_t *buffer, cipher *c, fc_crew *crew)
{
    block_pool pool = {0};
    frame_key key = {c, 0};
    double start = clock_now();
    for (const uint8_t *at = buffer; at < buffer + BYTES;) {
        frame f;
        frame_begin(&f);
        f.crew = crew;
        for (; frame_has_room(&f, SEGMENT); at += SEGMENT)
            frame_add(&f, &(record){.kind = RECORD_SEGMENT, .length = SEGMENT}, at, NULL);
        block_release(&pool, frame_seal(&f, &key, &pool));
    }
    block_pool_free(&pool);
    return BYTES / (clock_now() - start);
}

int main(void)
{
    static uint8_t buffer[BYTES];
    if (security_init(NULL) != FC_OK)
        return 1;
    cipher *c = cipher_new(cipher_choose(cipher_offer(), cipher_offer()), (uint8_t[KEY_BYTES]){1});
    fc_crew *crew = helpers_new(1);
    memset(buffer, 1, sizeof buffer);
    double alone = sealing_rate(buffer, c, NULL);
    printf("%.0f %.0f\n", alone, sealing_rate(buffer, c, crew));
    helpers_free(crew);
    cipher_free(c);
    return 0;
}
