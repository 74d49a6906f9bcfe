// Statuses, and each way to misuse the library that it can see.
#include "check.h"

static tl_context *context;
static tl_client *client;
static float data[12];

static void *fail_on_another_thread(void *unused) {
    CHECK(tl_last_status() == TL_STATUS_OK && !*tl_last_message());
    CHECK(tl_counter("elsewhere") == -1 && tl_last_status() == TL_STATUS_NOT_FOUND);
    return unused;
}

static void each_thread_keeps_its_last_failure(void) {
    CHECK(TL_STATUS_CANCELLED == 1 && TL_STATUS_UNIMPLEMENTED == 12 && TL_STATUS_UNAUTHENTICATED == 16);
    CHECK(!tl_compile_file(context, client, "абв.mlir"));
    tl_status status = tl_last_status();
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, fail_on_another_thread, NULL) && !pthread_join(thread, NULL));
    CHECK(tl_context_set_timeout(context, INFINITY));
    CHECK(status != TL_STATUS_OK && tl_last_status() == status && strstr(tl_last_message(), "cannot read абв.mlir"));
    tl_clear_status();
    CHECK(tl_last_status() == TL_STATUS_OK && !*tl_last_message());
}

static void a_chain_reports_its_first_failure(void) {
    tl_executable *executable = tl_compile(context, client,
        "func.func @main(%x: tensor<f32>) -> tensor<f32> {\n"
        "  %0 = stablehlo.custom_call @mystery(%x) : (tensor<f32>) -> tensor<f32>\n  return %0 : tensor<f32>\n}");
    tl_tensor *result = (tl_tensor *)data;
    tl_execute(context, executable, NULL, 0, &result, 1);
    CHECK(!result && !tl_tensor_data(result) && strstr(tl_last_message(), "mystery"));
    FAILS(tl_tensor_data(result), UNIMPLEMENTED, "tl_tensor_data: tensor is NULL, after tl_compile: ");
}

static void null_is_named(tl_executable *subtract, tl_tensor *x) {
    tl_tensor *result;
    CHECK(tl_tensor_free(NULL) && tl_executable_free(NULL) && tl_client_free(NULL) && tl_context_free(NULL));
    CHECK(tl_last_status() == TL_STATUS_OK);
    INVALID(tl_compile(NULL, client, SUBTRACT), "tl_compile: context is NULL");
    INVALID(tl_compile(context, NULL, SUBTRACT), "client is NULL");
    INVALID(tl_compile(context, client, NULL), "program is NULL");
    INVALID(tl_compile_file(context, client, NULL), "path is NULL");
    INVALID(tl_save(context, client, SUBTRACT, NULL), "path is NULL");
    INVALID(tl_load(context, client, NULL, 8), "bytes is NULL");
    INVALID(tl_execute(context, NULL, TENSORS(x, x), 2, &result, 1), "executable is NULL");
    INVALID(tl_execute(context, subtract, NULL, 2, &result, 1), "arguments is NULL");
    INVALID(tl_execute(context, subtract, TENSORS(x, NULL), 2, &result, 1), "arguments[1] is NULL");
    INVALID(tl_execute(context, subtract, TENSORS(x, x), 2, NULL, 1), "results is NULL");
    INVALID(tl_execute_into(context, subtract, TENSORS(x, x), 2, TENSORS(NULL), 1), "outputs[0] is NULL");
    INVALID(tl_infeed_push(context, client, 0, NULL, 1), "arrays is NULL");
    INVALID(tl_outfeed_pop(context, NULL, 0, &x, 1), "client is NULL");
    INVALID(tl_tensor_copy(x, NULL), "source is NULL");
    INVALID(tl_tensor_type(NULL), "tensor is NULL");
    INVALID(tl_tensor_rank(NULL) != -1, "tensor is NULL");
    INVALID(tl_executable_argument_count(NULL) != -1, "executable is NULL");
    INVALID(tl_context_cancel(NULL), "context is NULL");
    INVALID(tl_set_counter(NULL, 0), "name is NULL");
    INVALID(matrix(NULL, NULL), "data is NULL");
    INVALID(tl_tensor_borrow(data, TL_TYPE_F32, 1, NULL, NULL), "dimensions is NULL");
}

static void wrong_values_are_named(tl_executable *subtract, tl_tensor *x) {
    INVALID(tl_tensor_borrow(data, TL_TYPE_INVALID, 0, NULL, NULL), "type cannot be 0");
    INVALID(tl_tensor_borrow(data, (tl_type)1000, 0, NULL, NULL), "type cannot be 1000");
    INVALID(tl_tensor_borrow(data, TL_TYPE_F32, -1, SIZES(1), NULL), "rank must be from 0 to 64, but is -1");
    INVALID(tl_tensor_borrow(data, TL_TYPE_F32, TL_MAX_RANK + 1, SIZES(1), NULL), "rank must be");
    INVALID(tl_tensor_borrow(data, TL_TYPE_F32, 2, SIZES(0, -3), NULL), "dimensions cannot hold -3");
    INVALID(tl_tensor_borrow(data, TL_TYPE_F32, 2, SIZES(1ull << 40, 1ull << 40), NULL), "dimensions are too large");
    INVALID(matrix(data, STRIDES(PTRDIFF_MAX, 1)), "strides cannot hold");
    INVALID(matrix(data, STRIDES(PTRDIFF_MIN / 8, 1)), "strides reach outside");
    INVALID(tl_client_new((tl_options){.isa = (tl_isa)7}), "options.isa cannot be 7");
    INVALID(tl_client_new((tl_options){.threads = -1}), "number of threads");
    INVALID(tl_context_set_timeout(context, NAN), "seconds must be 0 or more");
    INVALID(tl_compile(context, client, "\xff"), "program is not UTF-8");
    INVALID(tl_compile(context, client, "\n\nfunc.func @main( {"), ":3:");
    INVALID(tl_infeed_close(client, 1), "no replica 1");

    tl_tensor *flat = tl_tensor_borrow(data, TL_TYPE_F32, 1, SIZES(6), NULL), *results[2];
    tl_tensor *whole = tl_tensor_borrow(data, TL_TYPE_I32, 2, SIZES(2, 3), NULL);
    tl_tensor *constant = tl_tensor_borrow_const(data, TL_TYPE_F32, 2, SIZES(2, 3), NULL);
    tl_tensor *folded = matrix(data, STRIDES(2, 1));
    INVALID(tl_execute(context, subtract, TENSORS(x, flat), 2, results, 1), "takes f32[2,3], but the argument is f32[6]");
    INVALID(tl_execute(context, subtract, TENSORS(x, whole), 2, results, 1), "parameter 1");
    INVALID(tl_execute(context, subtract, &x, 1, results, 1), "takes 2 arrays, but was given 1");
    INVALID(tl_execute(context, subtract, TENSORS(x, x), 2, results, 2), "result_count is 2, but subtract gives 1");
    INVALID(tl_execute_into(context, subtract, TENSORS(x, x), 2, NULL, 0), "the number of outputs is 0");
    INVALID(tl_execute_into(context, subtract, TENSORS(x, x), 2, &whole, 1), "output 0: f32[2,3] cannot be written");
    INVALID(tl_execute_into(context, subtract, TENSORS(x, x), 2, &constant, 1), "outputs[0] is read-only");
    INVALID(tl_execute_into(context, subtract, TENSORS(x, x), 2, &folded, 1), "output 0: its strides");
    INVALID(tl_tensor_copy(constant, x), "target is read-only");
    INVALID(tl_tensor_copy(flat, x), "target: f32[2,3] cannot be written");
    free_all(TENSORS(flat, whole, constant, folded), 4);
}

static void freed_and_mistyped_handles_are_named(tl_executable *subtract, tl_tensor *x) {
    tl_tensor *result, *gone = matrix(data, NULL);
    CHECK(tl_tensor_free(gone));
    tl_tensor *successor = matrix(data, NULL);
    INVALID(tl_execute(context, subtract, TENSORS(successor, gone), 2, &result, 1), "arguments[1] was freed");
    INVALID(tl_tensor_free(gone), "tensor was freed");
    INVALID(tl_tensor_free((tl_tensor *)subtract), "tensor is not a tl_tensor");
    INVALID(tl_tensor_data((tl_tensor *)data), "tensor is not a tl_tensor");
    CHECK(tl_tensor_free(successor) && tl_executable_free(subtract) && tl_client_free(client));
    INVALID(tl_execute(context, subtract, TENSORS(x, x), 2, &result, 1), "executable was freed");
    INVALID(tl_compile(context, client, SUBTRACT), "client was freed");
    CHECK(tl_context_free(context));
    INVALID(tl_context_free(context), "context was freed");
}

int main(void) {
    context = tl_context_new();
    client = new_client((tl_options){0});
    tl_executable *subtract = tl_compile(context, client, SUBTRACT);
    tl_tensor *x = matrix(data, NULL);
    each_thread_keeps_its_last_failure();
    a_chain_reports_its_first_failure();
    null_is_named(subtract, x);
    wrong_values_are_named(subtract, x);
    freed_and_mistyped_handles_are_named(subtract, x);
    CHECK(tl_tensor_free(x));
}
