#include "base/say.h"

#include "base/module.h"
#include "base/thread.h"
#include "base/write_signals.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

/* Without one, its descriptor goes to the first file that the program opens. */
static bool lacks_standard_error;

/* The C library's own, which can still be asked once it is closed. A program may replace stderr. */
static FILE *first_stream;

__attribute__((constructor)) static void look_for_standard_error(void) {
    const int error = errno;
    lacks_standard_error = fcntl(STDERR_FILENO, F_GETFD) == -1;
    first_stream = module_at(stderr) ? stderr : NULL;
    errno = error;
}

static bool has_standard_error(void) {
    return !lacks_standard_error && (!first_stream || fileno(first_stream) != -1);
}

void say(const char *who, const char *format, ...) {
    char text[3072];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    const int error = errno;
    if (has_standard_error()) {
        const int cancelling = thread_hold_cancellation();
        write_signals signals;
        write_signals_mute(&signals);
        const int written = dprintf(STDERR_FILENO, "%s: %s[%d]: %s\n", who,
                                    program_invocation_short_name, (int)getpid(), text);
        write_signals_unmute(&signals, written < 0);
        thread_restore_cancellation(cancelling);
    }
    errno = error;
}
