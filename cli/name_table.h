/* A hash table from the text of a cell to a number. The text must outlive the table. */
#ifndef CAIRN_CLI_NAME_TABLE_H
#define CAIRN_CLI_NAME_TABLE_H

#include "csv.h"

#define NAME_IS_NEW UINT32_MAX

/* All zeros is an empty table. It holds up to 2^31 names. */
typedef struct name_table {
    struct name_slot *slots;
    size_t capacity; /* 0 or a power of two */
    uint32_t count;
} name_table;

/* The name's number, valid until the next call; a name that was absent is added with NAME_IS_NEW.
 * NULL if there is no memory. */
uint32_t *name_table_entry(name_table *table, csv_cell name);

void name_table_free(name_table *table);

#endif
