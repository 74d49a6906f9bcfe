// Feeds, cancellation, event logs, the logger and the counters.
#define _POSIX_C_SOURCE 200809L
#include <time.h>

#include "check.h"

// Says on the outfeed that it has started, and then sends twice each number that the infeed brings.
static const char *DOUBLER =
    "func.func @doubler() {\n"
    "  %t = stablehlo.after_all : !stablehlo.token\n"
    "  %zero = stablehlo.constant dense<0> : tensor<i32>\n"
    "  %u = \"stablehlo.outfeed\"(%zero, %t) : (tensor<i32>, !stablehlo.token) -> !stablehlo.token\n"
    "  %x, %v = \"stablehlo.infeed\"(%u) : (!stablehlo.token) -> (tensor<i32>, !stablehlo.token)\n"
    "  %y = stablehlo.add %x, %x : tensor<i32>\n"
    "  %w = \"stablehlo.outfeed\"(%y, %v) : (tensor<i32>, !stablehlo.token) -> !stablehlo.token\n"
    "  return\n}";

static const char *ENDLESS =
    "func.func @endless(%start: tensor<i32>) -> tensor<i32> {\n"
    "  %0 = stablehlo.while(%x = %start) : tensor<i32> cond {\n"
    "    %go = stablehlo.compare EQ, %x, %start : (tensor<i32>, tensor<i32>) -> tensor<i1>\n"
    "    stablehlo.return %go : tensor<i1>\n"
    "  } do {\n"
    "    %y = stablehlo.multiply %x, %x : tensor<i32>\n"
    "    stablehlo.return %y : tensor<i32>\n"
    "  }\n"
    "  return %0 : tensor<i32>\n}";

static tl_context *host;
static tl_client *client;
static tl_executable *doubler;
static int32_t number;
static tl_tensor *scalar;

typedef struct {
    tl_context *context;
    pthread_t thread;
    tl_status status;
} run;

static void *work(void *argument) {
    run *self = argument;
    tl_execute(self->context, doubler, NULL, 0, NULL, 0);
    self->status = tl_last_status();
    return NULL;
}

// Returns once the run is waiting for its number.
static void start(run *self) {
    self->context = tl_context_new();
    CHECK(tl_context_set_event_log(self->context, "events.json") && !pthread_create(&self->thread, NULL, work, self));
    CHECK(tl_outfeed_pop(host, client, 0, &scalar, 1) && number == 0);
}

static tl_status finish(run *self) {
    CHECK(!pthread_join(self->thread, NULL));
    return self->status;
}

static void *feed_later(void *unused) {
    nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
    number = 21;
    CHECK(tl_infeed_push(host, client, 0, &scalar, 1));
    return unused;
}

static void freeing_a_context_waits_and_writes_its_log(void) {
    run waiting;
    pthread_t feeder;
    size_t size;
    start(&waiting);
    CHECK(!pthread_create(&feeder, NULL, feed_later, NULL) && tl_context_free(waiting.context));
    CHECK(strstr(read_file("events.json", &size), "\"name\":\"doubler\""));
    CHECK(finish(&waiting) == TL_STATUS_OK && !pthread_join(feeder, NULL));

    float wrong;
    tl_tensor *mistyped = tl_tensor_borrow(&wrong, TL_TYPE_F32, 0, NULL, NULL);
    INVALID(tl_outfeed_pop(host, client, 0, &mistyped, 1), "is s32[], not f32[]");
    CHECK(tl_outfeed_pop(host, client, 0, &scalar, 1) && number == 42 && tl_tensor_free(mistyped));
    INVALID(tl_context_set_event_log(host, "absent/events.json"), "cannot write");
}

static void cancelling_is_permanent(void) {
    run waiting;
    size_t size;
    start(&waiting);
    CHECK(tl_context_cancel(waiting.context) && finish(&waiting) == TL_STATUS_CANCELLED);
    FAILS(tl_compile(waiting.context, client, SUBTRACT), CANCELLED, "cancelled");
    FAILS(tl_outfeed_pop(waiting.context, client, 0, &scalar, 1), CANCELLED, "cancelled");
    CHECK(tl_context_free(waiting.context) && strstr(read_file("events.json", &size), "cancelled"));
    CHECK(tl_counter("runs_cancelled") == 1);
}

static void closing_a_feed_ends_its_waits(void) {
    run waiting;
    start(&waiting);
    CHECK(tl_infeed_close(client, 0) && tl_outfeed_close(client, 0));
    CHECK(finish(&waiting) == TL_STATUS_FAILED_PRECONDITION && tl_context_free(waiting.context));
    FAILS(tl_infeed_push(host, client, 0, &scalar, 1), FAILED_PRECONDITION, "is closed");
    FAILS(tl_outfeed_pop(host, client, 0, &scalar, 1), FAILED_PRECONDITION, "is closed");
    CHECK(tl_feeds_reset(client, 0) && tl_infeed_push(host, client, 0, &scalar, 1));
}

static void a_timeout_ends_loops_and_waits(void) {
    tl_context *hasty = tl_context_new();
    tl_executable *endless = tl_compile(host, client, ENDLESS);
    tl_tensor *result;
    number = 1;
    CHECK(tl_context_set_timeout(hasty, 0.01));
    FAILS(tl_execute(hasty, endless, &scalar, 1, &result, 1), DEADLINE_EXCEEDED, "timed out");
    FAILS(tl_outfeed_pop(hasty, client, 0, &scalar, 1), DEADLINE_EXCEEDED, "still empty");
    FAILS(tl_infeed_push(hasty, client, 0, &scalar, 1), DEADLINE_EXCEEDED, "still full");
    CHECK(tl_executable_free(endless) && tl_context_free(hasty));
}

static void count_compiles(void *count, tl_severity severity, const char *message) {
    CHECK(severity == TL_SEVERITY_DEBUG && severity == 4 && strstr(message, "compiled name=\"subtract\""));
    INVALID(tl_set_logger(NULL, NULL), "from within itself");
    INVALID(tl_context_free(host), "from within its own work");
    ++*(int *)count;
}

static void the_logger_and_the_counters_see_compiles(void) {
    int logged = 0;
    CHECK(tl_set_counter("compiles", 100) && tl_set_logger(count_compiles, &logged));
    CHECK(tl_executable_free(tl_compile(host, client, SUBTRACT)) && logged == 0);
    tl_set_verbosity(1);
    CHECK(tl_executable_free(tl_compile(host, client, SUBTRACT)) && logged == 1);
    CHECK(tl_set_logger(NULL, NULL));
    CHECK(tl_executable_free(tl_compile(host, client, SUBTRACT)) && logged == 1);
    CHECK(tl_counter("compiles") == 103);

    size_t count = 0;
    for (const char *name; (name = tl_counter_name(count)); count++) CHECK(tl_counter(name) >= 0);
    CHECK(count > 0 && tl_counter("nothing") == -1);
    FAILS(tl_set_counter("nothing", 1), NOT_FOUND, "\"nothing\"");
}

int main(void) {
    host = tl_context_new();
    client = new_client((tl_options){.feed_bytes = 1});
    doubler = tl_compile(host, client, DOUBLER);
    scalar = tl_tensor_borrow(&number, TL_TYPE_I32, 0, NULL, NULL);
    CHECK(doubler && scalar);
    freeing_a_context_waits_and_writes_its_log();
    cancelling_is_permanent();
    closing_a_feed_ends_its_waits();
    a_timeout_ends_loops_and_waits();
    the_logger_and_the_counters_see_compiles();
    CHECK(tl_tensor_free(scalar) && tl_executable_free(doubler) && tl_client_free(client) && tl_context_free(host));
}
