/* The real ring between two threads, for ThreadSanitizer. Prints what was read and lost. */
#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>

#include "tests/unit/ring_model.h"

#define SAMPLES 300000
#define LONGEST 40

static atomic_bool finished;

static void *write_samples(void *ring)
{
    for (uint64_t number = 0; number < SAMPLES; number++)
        if (!model_put(ring, number, LONGEST) && number % 8 == 0)
            sched_yield(); /* so that the reader gets turns on a busy machine too */
    finished = true;
    return NULL;
}

int main(int argc, char **argv)
{
    struct ring *r = model_ring(argc > 1 ? strtoul(argv[1], NULL, 10) : 512);
    uint64_t taken = 0, wrong = 0, number;
    pthread_t writer;

    pthread_create(&writer, NULL, write_samples, r);
    while (!finished || ring_used(r)) {
        if (!ring_used(r)) {
            sched_yield();
            continue;
        }
        wrong += !model_take(r, LONGEST, &number);
        taken++;
    }
    pthread_join(writer, NULL);
    printf("%" PRIu64 " wrong, %" PRIu64 " unaccounted, %" PRIu64 " read\n", wrong,
           r->received - taken - r->lost_overflow, taken);
    model_free(r);
    return 0;
}
