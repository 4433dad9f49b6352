/* The program that made-up logs are about. It is never run: only its symbols and lines matter. */

#define KEEP __attribute__((noinline))

volatile int sink;
char text[64];

static inline __attribute__((always_inline)) int inner(int x)
{
    return sink * x + 7;
}

static inline __attribute__((always_inline)) int outer(int x)
{
    return inner(x) ^ inner(x + 3);
}

KEEP int hot(int n);
KEEP int cold(int n);
KEEP int work(int n);

#ifdef PADDING /* moves every function, as a change elsewhere in a program would */
KEEP int padding(int n);

int padding(int n)
{
    return outer(outer(n));
}
#endif

int hot(int n)
{
    return outer(n);
}

int cold(int n)
{
    return (int)__builtin_strlen(text + n) + sink;
}

int work(int n)
{
    return hot(n) + cold(n) + 1;
}

int main(int argc, char **argv)
{
    (void)argv;
    return work(argc) + 1;
}
