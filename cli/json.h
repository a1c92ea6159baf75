#ifndef CAIRN_CLI_JSON_H
#define CAIRN_CLI_JSON_H

/* Prints any bytes as a valid JSON string. Those that are not UTF-8 become U+FFFD. */
void json_print_string(const char *text);

#endif
