#include "libfedcomm/host/agent.h"

#include <math.h>

#include "libfedcomm/host/driver.h"

static bool is_over(const engine *e, const void *stop)
{
    return e->group.ended || e->node.fault.status != FC_OK || *(const volatile sig_atomic_t *)stop;
}

fc_status agent_serve(const fedcomm_config *config, const volatile sig_atomic_t *stop,
                      fc_error *error)
{
    settings s;
    driver *d;
    if (settings_read(config, &s, error) || driver_open(&d, &s, false, error))
        return error->status;
    driver_enter(d);
    driver_await(d, is_over, (const void *)stop, INFINITY);
    *error = d->engine.node.fault;
    driver_leave(d);
    driver_close(d);
    return error->status;
}
