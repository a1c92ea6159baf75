/* "My data is in malloc'ed memory: flat, 2D, or an array of row pointers. How do I get it to the
 * GPU and back?"
 *
 * Leave it where it is. One call copies each layout, and works out the direction. */
#include <cairn.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const size_t width = 2001;
static const size_t height = 1500;

static void expect(bool holds, const char *otherwise) {
    if (!holds) {
        fprintf(stderr, "plain_copy: %s\n", otherwise);
        exit(EXIT_FAILURE);
    }
}

static void ok(cairn_status status) {
    if (status != CAIRN_OK) {
        expect(false, cairn_last_error());
    }
}

static void *zeroed(size_t size) {
    void *memory = calloc(1, size);
    expect(memory != NULL, "out of host memory");
    return memory;
}

static void copy_flat(void *device, const int *image) {
    const size_t size = width * height * sizeof(int);
    int *back = zeroed(size);

    ok(cairn_copy(device, image, size, 0));
    ok(cairn_copy(back, device, size, 0));

    expect(memcmp(back, image, size) == 0, "the flat array came back changed");
    free(back);
}

/* A pitch is the bytes from one row to the next, and each side has its own. Here a window of the
 * image goes to padded rows on the device, and comes back without padding. */
static void copy_a_window(void *device, const int *image) {
    const int *corner = &image[100 * width + 300];
    const size_t rows = 1000;
    const size_t columns = 500;
    const size_t row_bytes = columns * sizeof(int);
    const size_t device_pitch = 2048;
    int *back = zeroed(rows * row_bytes);

    ok(cairn_copy_2d(device, device_pitch, corner, width * sizeof(int), row_bytes, rows, 0));
    ok(cairn_copy_2d(back, row_bytes, device, device_pitch, row_bytes, rows, 0));

    for (size_t y = 0; y < rows; y++) {
        expect(memcmp(&back[y * columns], &corner[y * width], row_bytes) == 0,
               "the window came back changed");
    }
    free(back);
}

/* On the device the rows are one array, which kernels index as [y * width + x]. */
static void copy_row_pointers(void *device, const int *image) {
    const size_t row_bytes = width * sizeof(int);
    int **rows = zeroed(height * sizeof *rows);
    int **back = zeroed(height * sizeof *back);
    for (size_t y = 0; y < height; y++) {
        rows[y] = memcpy(zeroed(row_bytes), &image[(height - 1 - y) * width], row_bytes);
        back[y] = zeroed(row_bytes);
    }

    ok(cairn_copy_from_rows(device, row_bytes, (const void *const *)rows, row_bytes, height, 0));
    ok(cairn_copy_to_rows((void *const *)back, device, row_bytes, row_bytes, height, 0));

    for (size_t y = 0; y < height; y++) {
        expect(memcmp(back[y], rows[y], row_bytes) == 0, "a row came back changed");
        free(rows[y]);
        free(back[y]);
    }
    free(rows);
    free(back);
}

int main(void) {
    const size_t size = width * height * sizeof(int);
    int *image = zeroed(size);
    for (size_t i = 0; i < width * height; i++) {
        image[i] = (int)i;
    }
    void *device = NULL;
    ok(cairn_alloc(&device, size, 0));

    copy_flat(device, image);
    copy_a_window(device, image);
    copy_row_pointers(device, image);

    ok(cairn_free(device, 0));
    free(image);
    puts("A flat array, a 2D window and an array of row pointers went to the device and back.");
    return EXIT_SUCCESS;
}
