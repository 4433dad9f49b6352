/* There are no files. Libraries often have file routines in the same object as the code that a
 * workload wants, so these exist, and fail with ENOSYS. Their arguments go unread. */
#include <errno.h>

#define FAILS(name, result) \
    long name(void);        \
    long name(void)         \
    {                       \
        errno = ENOSYS;     \
        return result;      \
    }

FAILS(fopen, 0)
FAILS(fopen64, 0)
FAILS(fdopen, 0)
FAILS(fread, 0)
FAILS(__fread_chk, 0)
FAILS(fgets, 0)
FAILS(__fgets_chk, 0)
FAILS(fgetc, -1)
FAILS(getc, -1)
FAILS(getchar, -1)
FAILS(ungetc, -1)
FAILS(feof, 1)
FAILS(fseek, -1)
FAILS(ftell, -1)
FAILS(open, -1)
FAILS(open64, -1)
FAILS(__open_2, -1)
FAILS(__open64_2, -1)
FAILS(close, -1)
FAILS(read, -1)
FAILS(__read_chk, -1)
FAILS(lseek, -1)
FAILS(lseek64, -1)
