// A child that is forked while another thread makes calls can use every handle, and free it.
#define _POSIX_C_SOURCE 200809L
#include <sys/wait.h>
#include <unistd.h>

#include "../check.h"

static tl_context *context;
static tl_executable *subtract;
static tl_tensor *x;

static bool call(void) {
    tl_tensor *result;
    return tl_execute(context, subtract, TENSORS(x, x), 2, &result, 1) && tl_tensor_free(result);
}

static void *keep_calling(void *started) {
    CHECK(call());
    pthread_barrier_wait(started);
    while (call()) {}
    return NULL;
}

int main(void) {
    static float data[6];
    context = tl_context_new();
    subtract = tl_compile(context, new_client((tl_options){0}), SUBTRACT);
    x = matrix(data, NULL);

    pthread_t caller;
    pthread_barrier_t started;
    pthread_barrier_init(&started, NULL, 2);
    CHECK(pthread_create(&caller, NULL, keep_calling, &started) == 0);
    pthread_barrier_wait(&started);
    for (int turn = 0; turn < 100; turn++) {
        int status;
        if (fork() == 0) {
            alarm(30);
            _exit(!(call() && tl_context_free(context) && tl_executable_free(subtract) && tl_tensor_free(x)));
        }
        CHECK(wait(&status) > 0 && status == 0);
    }
    CHECK(tl_context_cancel(context) && pthread_join(caller, NULL) == 0);
}
