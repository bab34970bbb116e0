/* Averages a vector over all workers. Start it with `fedcomm run -n 4 -- ./allreduce`. */
#include <fedcomm.h>
#include <stdio.h>

enum { COUNT = 1000 };

int main(void)
{
    fedcomm_t *comm;
    if (fedcomm_open(&comm, NULL) != FEDCOMM_OK) {
        fprintf(stderr, "%s\n", fedcomm_last_error());
        return 1;
    }
    int rank = fedcomm_rank(comm);
    float values[COUNT];
    for (int i = 0; i < COUNT; i++)
        values[i] = (float)(rank + i);

    fedcomm_options options = {.size = sizeof options, .deadline = 60};
    fedcomm_status status =
        fedcomm_allreduce(comm, values, values, COUNT, FEDCOMM_F32, FEDCOMM_MEAN, &options);
    if (status == FEDCOMM_OK)
        printf("rank %d of %d: the first mean is %g\n", rank, fedcomm_size(comm), values[0]);
    else
        fprintf(stderr, "%s\n", fedcomm_last_error());
    fedcomm_close(comm);
    return status == FEDCOMM_OK ? 0 : 1;
}
