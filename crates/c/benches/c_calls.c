// Prints the nanoseconds of tl_execute, with freeing its result, and then of tl_execute_into: the median of 9 batches.
#define _POSIX_C_SOURCE 200809L
#include <time.h>

#include "../tests/c/check.h"

enum { BATCHES = 9, CALLS = 200000 };

static double nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e9 * now.tv_sec + now.tv_nsec;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int count, char **words) {
    CHECK(count == 2);
    static float data[3][64] = {{1}, {2}};
    tl_context *context = tl_context_new();
    tl_executable *add = tl_compile(context, tl_client_new((tl_options){0}), words[1]);
    tl_tensor *tensors[3], *result;
    for (int at = 0; at < 3; at++) tensors[at] = tl_tensor_borrow(data[at], TL_TYPE_F32, 1, SIZES(64), NULL);

    for (int is_into = 0; is_into < 2; is_into++) {
        double times[BATCHES];
        for (int batch = 0; batch < BATCHES; batch++) {
            double start = nanoseconds();
            for (int call = 0; call < CALLS; call++)
                CHECK(is_into ? tl_execute_into(context, add, tensors, 2, tensors + 2, 1)
                              : tl_execute(context, add, tensors, 2, &result, 1) && tl_tensor_free(result));
            times[batch] = (nanoseconds() - start) / CALLS;
        }
        qsort(times, BATCHES, sizeof *times, ascending);
        printf("%.0f\n", times[BATCHES / 2]);
    }
    CHECK(data[2][0] == 3);
}
