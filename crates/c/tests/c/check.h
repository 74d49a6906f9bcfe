// What the C tests share. Each is a program that runs in an empty folder, and exits with 1 at its first failure.
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tensorlift.h>

#define CHECK(claim)                                                                                                   \
    do {                                                                                                               \
        if (!(claim)) {                                                                                                \
            fprintf(stderr, "%s:%d: %s\nstatus %d: %s\n", __FILE__, __LINE__, #claim, tl_last_status(),                \
                    tl_last_message());                                                                                \
            exit(1);                                                                                                   \
        }                                                                                                              \
    } while (0)

// The call gives NULL or false, and leaves this status and a message that contains this text.
#define FAILS(call, status, text)                                                                                      \
    do {                                                                                                               \
        CHECK(!(call) && tl_last_status() == TL_STATUS_##status && strstr(tl_last_message(), text));                   \
        tl_clear_status();                                                                                             \
    } while (0)

#define INVALID(call, text) FAILS(call, INVALID_ARGUMENT, text)
#define SIZES(...) ((size_t[]){__VA_ARGS__})
#define STRIDES(...) ((ptrdiff_t[]){__VA_ARGS__})
#define TENSORS(...) ((tl_tensor *[]){__VA_ARGS__})

#define SUBTRACT                                                                                                       \
    "func.func @subtract(%x: tensor<2x3xf32>, %y: tensor<2x3xf32>) -> tensor<2x3xf32> {\n"                             \
    "  %0 = stablehlo.subtract %x, %y : tensor<2x3xf32>\n"                                                             \
    "  return %0 : tensor<2x3xf32>\n"                                                                                  \
    "}"

// Valgrind runs no AVX-512.
static inline tl_client *new_client(tl_options options) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) options.isa = TL_ISA_AVX2;
#endif
    return tl_client_new(options);
}

static inline tl_tensor *matrix(float *first, const ptrdiff_t *strides) {
    return tl_tensor_borrow(first, TL_TYPE_F32, 2, SIZES(2, 3), strides);
}

static inline void free_all(tl_tensor **tensors, size_t count) {
    for (size_t at = 0; at < count; at++) CHECK(tl_tensor_free(tensors[at]));
}

// The contents of a small file, with a NUL after them, until the next call.
static inline const char *read_file(const char *path, size_t *size) {
    static char contents[1 << 16];
    FILE *file = fopen(path, "rb");
    CHECK(file);
    *size = fread(contents, 1, sizeof contents - 1, file);
    contents[*size] = 0;
    fclose(file);
    return contents;
}
