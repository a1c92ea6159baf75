/* Reads values for their pointers. */
#ifndef CAIRN_DEEP_SCAN_H
#define CAIRN_DEEP_SCAN_H

#include "deep/scanner.h"

/* Does some of the scanner's newest tasks, which may leave it more. They are begun together, so
 * that their cache misses overlap. */
void scan_some(scanner *s);

#endif
