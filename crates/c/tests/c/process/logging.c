// A child that is forked while another thread is inside the logger does not wait for that call.
#define _POSIX_C_SOURCE 200809L
#include <sys/wait.h>
#include <unistd.h>

#include "../check.h"

static pthread_barrier_t meeting;

// Stays in its first call from one meeting to the next.
static void linger(void *is_first, tl_severity severity, const char *message) {
    (void)severity, (void)message;
    if (*(bool *)is_first) {
        *(bool *)is_first = false;
        pthread_barrier_wait(&meeting);
        pthread_barrier_wait(&meeting);
    }
}

static void *compile(void *client) {
    return tl_compile(tl_context_new(), client, SUBTRACT);
}

int main(void) {
    static bool is_first = true;
    tl_client *client = new_client((tl_options){0});
    pthread_barrier_init(&meeting, NULL, 2);
    tl_set_verbosity(1);
    CHECK(tl_set_logger(linger, &is_first));

    pthread_t compiler;
    int status;
    CHECK(pthread_create(&compiler, NULL, compile, client) == 0);
    pthread_barrier_wait(&meeting);
    if (fork() == 0) {
        alarm(30);
        _exit(!tl_set_logger(NULL, NULL));
    }
    CHECK(wait(&status) > 0 && status == 0);
    pthread_barrier_wait(&meeting);
    CHECK(pthread_join(compiler, NULL) == 0);
}
