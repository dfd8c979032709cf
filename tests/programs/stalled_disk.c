/* Preloaded, this makes opening a recording hang for as long as the file $STALL_WHILE exists. */
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* With 64-bit offsets, the header turns this into open64(). */
int open(const char *file, int oflag, ...)
{
    va_list arguments;
    va_start(arguments, oflag);
    mode_t mode = oflag & O_CREAT ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    const char *flag_path = getenv("STALL_WHILE");
    while (flag_path && strstr(file, ".rec.csv") && access(flag_path, F_OK) == 0)
        usleep(10000);
    return openat(AT_FDCWD, file, oflag, mode);
}
