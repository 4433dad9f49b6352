/* A real program with varied stacks: the Duktape JavaScript engine, which compiles a script,
 * builds objects, sorts them, matches patterns and collects garbage. script ROUNDS */
#include <duktape.h>
#include <inttypes.h>
#include <sys/time.h>

static const char program[] =
    "var rows = [], seed = 1;"
    "for (var i = 0; i < 400; i++) {"
    "    seed = seed * 16807 % 2147483647;"
    "    rows.push({id: i, name: 'n' + seed.toString(36), tags: [seed % 7, seed % 11]});"
    "}"
    "rows = JSON.parse(JSON.stringify(rows));"
    "rows.sort(function (a, b) { return a.name < b.name ? -1 : a.name > b.name ? 1 : 0; });"
    "rows.map(function (r) { return r.name.replace(/[aeiou]+/g, '_'); }).join().length";

/* The engine seeds its sort's pivots from the clock, and every run must do the same work. */
int gettimeofday(struct timeval *restrict now, void *restrict zone)
{
    (void)zone;
    *now = (struct timeval){0};
    return 0;
}

int main(int argc, char **argv)
{
    duk_context *engine = duk_create_heap_default();
    const uint64_t start = __builtin_ia32_rdtsc();

    for (int rounds = argc > 1 ? atoi(argv[1]) : 1; rounds > 0; rounds--)
        duk_eval_string_noresult(engine, program);
    printf("ticks %" PRIu64 "\n", (uint64_t)__builtin_ia32_rdtsc() - start);
    duk_destroy_heap(engine);
    return 0;
}
