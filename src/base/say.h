/* Reports that the user turned on. */
#ifndef CAIRN_BASE_SAY_H
#define CAIRN_BASE_SAY_H

/* Writes "WHO: program[pid]: ..." as one line on standard error, past the program's own buffers.
 * It raises no signal, and writes nothing in a process that began with no standard error or
 * has closed that stream, whose descriptor may then be a file of its own. */
__attribute__((cold, format(printf, 2, 3))) void say(const char *who, const char *format, ...);

#endif
