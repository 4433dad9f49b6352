/* Calls library.c: with a name to greet, and how many bytes to write into a buffer of 16. */
#include <nmiprof.h>

int keeps_red_zone(long turns);
int keeps_vectors(long turns);
int greet(const char *name);
void smash(int size);

/* Layouts that a flat image must survive. */
_Alignas(65536) volatile char aligned_data[3] = {1, 2, 3};
_Alignas(1 << 21) volatile char aligned_bss[3];
__attribute__((section("mine"))) volatile char own_section = 4;

int main(int argc, char **argv)
{
    if (argc < 3 || aligned_data[2] != 3 || aligned_bss[2] || own_section != 4)
        return 1;
    greet(argv[1]);
    smash(atoi(argv[2]));
    return keeps_red_zone(100000) && keeps_vectors(1000000) ? 0 : 2;
}
