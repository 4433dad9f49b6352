/* What libstdc++ and libgcc's unwinder ask of glibc, short of locales and wide characters. */
#include <dlfcn.h>
#include <libintl.h>
#include <sys/single_threaded.h>

/* From linker.ld. */
extern char __eh_frame_hdr[], __text_start[], __text_end[];

int __cxa_atexit(void (*function)(void *), void *argument, void *library);
int __cxa_thread_atexit_impl(void (*function)(void *), void *argument, void *library);

char __libc_single_threaded;

/* No CPU ends before the run does. */
int __cxa_thread_atexit_impl(void (*function)(void *), void *argument, void *library)
{
    return __cxa_atexit(function, argument, library);
}

int _dl_find_object(void *address, struct dl_find_object *object)
{
    if ((char *)address < __text_start || (char *)address >= __text_end)
        return -1;
    object->dlfo_flags = 0;
    object->dlfo_map_start = __text_start;
    object->dlfo_map_end = __text_end;
    object->dlfo_link_map = NULL;
    object->dlfo_eh_frame = __eh_frame_hdr;
    return 0;
}

char *(gettext)(const char *message)
{
    return (char *)message;
}
