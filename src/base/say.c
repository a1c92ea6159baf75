#include "base/say.h"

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

__attribute__((constructor)) static void look_for_standard_error(void) {
    const int error = errno;
    lacks_standard_error = fcntl(STDERR_FILENO, F_GETFD) == -1;
    errno = error;
}

void say(const char *who, const char *format, ...) {
    char text[3072];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    const int error = errno;
    if (!lacks_standard_error && fileno(stderr) != -1) {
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
