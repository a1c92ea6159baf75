/* A user's program, compiled as C and as C++. */
#include <cairn.h>

#include <stdio.h>

int main(void) {
    void *block = NULL;
    cairn_pointer_info info;
    if (cairn_alloc(&block, 1000, 0) != CAIRN_OK ||
        cairn_get_pointer_info(block, &info) != CAIRN_OK ||
        cairn_free(block, CAIRN_ANY_STREAM) != CAIRN_OK) {
        fprintf(stderr, "%s\n", cairn_last_error());
        return 1;
    }
    printf("allocated %zu bytes\n", info.size);
    return 0;
}
