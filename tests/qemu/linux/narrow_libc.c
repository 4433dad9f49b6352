/* A 32-bit program on glibc: thread-local data, a thread, memory and a file. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static __thread int own;

static void *work(void *result)
{
    own = 4;
    usleep(1000);
    *(int *)result = own;
    return NULL;
}

int main(int argc, char **argv)
{
    FILE *file = fopen(argv[argc - 1], "r");
    int *result = calloc(1 << 20, sizeof *result);
    pthread_t thread;

    own = 5;
    pthread_create(&thread, NULL, work, result);
    pthread_join(thread, NULL);
    fseek(file, 0, SEEK_END);
    printf("%d %d %ld %f %d\n", own, *result, ftell(file), own / 3.0, time(NULL) > 0);
    free(result);
    return 9;
}
