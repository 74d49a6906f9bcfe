// Compiling, loading and running on borrowed memory.
#include "check.h"

static tl_context *context;
static tl_client *client;

static void getters_describe_the_callers_memory(void) {
    double data[12];
    size_t dimensions[] = {2, 3};
    tl_tensor *tensor = tl_tensor_borrow(data + 8, TL_TYPE_F64, 2, dimensions, STRIDES(-8, 1));
    dimensions[0] = 99;
    CHECK(tl_tensor_type(tensor) == TL_TYPE_F64 && tl_tensor_rank(tensor) == 2 && tl_tensor_data(tensor) == data + 8);
    CHECK(!memcmp(tl_tensor_dimensions(tensor), SIZES(2, 3), 2 * sizeof(size_t)));
    CHECK(!memcmp(tl_tensor_strides(tensor), STRIDES(-8, 1), 2 * sizeof(ptrdiff_t)));

    tl_tensor *huge = tl_tensor_borrow(data, TL_TYPE_U8, 2, SIZES(1 << 20, 1 << 20), STRIDES(0, 0));
    tl_tensor *scalar = tl_tensor_borrow(data, TL_TYPE_I64, 0, NULL, NULL);
    tl_tensor *empty = tl_tensor_borrow(NULL, TL_TYPE_I8, 2, SIZES(0, 5), NULL);
    CHECK(tl_tensor_element_count(huge) == INT64_C(1) << 40 && tl_tensor_element_count(empty) == 0);
    CHECK(tl_tensor_element_count(scalar) == 1 && tl_tensor_dimensions(scalar) && tl_tensor_strides(empty)[0] == 5);
    free_all(TENSORS(tensor, huge, scalar, empty), 4);
}

static void arguments_and_outputs_have_any_strides(tl_executable *subtract) {
    // On the heap, so that Valgrind sees a step outside them.
    float *x = malloc(6 * sizeof *x), *y = calloc(12, sizeof *y), one = 1;
    for (int at = 0; at < 6; at++) x[at] = 10 * at;
    tl_tensor *dense = matrix(x, NULL), *backwards = matrix(x + 5, STRIDES(-3, -1));
    tl_tensor *columns = matrix(x, STRIDES(1, 2)), *ones = matrix(&one, STRIDES(0, 0));
    tl_tensor *spaced = matrix(y + 11, STRIDES(-6, -2)), *result;

    CHECK(tl_execute(context, subtract, TENSORS(backwards, columns), 2, &result, 1));
    CHECK(!memcmp(tl_tensor_data(result), (float[]){50, 20, -10, 10, -20, -50}, 6 * sizeof *x));
    CHECK(tl_execute_into(context, subtract, TENSORS(result, ones), 2, &spaced, 1));
    CHECK(!memcmp(y, (float[]){0, -51, 0, -21, 0, 9, 0, -11, 0, 19, 0, 49}, 12 * sizeof *y));
    CHECK(tl_execute_into(context, subtract, TENSORS(dense, backwards), 2, &dense, 1));
    CHECK(!memcmp(x, (float[]){-50, -30, -10, 10, 30, 50}, 6 * sizeof *x));
    CHECK(tl_tensor_copy(backwards, dense) && x[0] == 50 && x[5] == -50);

    free_all(TENSORS(dense, backwards, columns, ones, spaced, result), 6);
    free(x);
    free(y);
    CHECK(tl_executable_free(subtract));
}

static void every_type_passes_through(void) {
    const char *names[] = {"f32", "f64", "i32", "i64", "i8", "ui8", "i16", "ui16", "ui32", "ui64", "i1", "f16", "bf16",
                           "complex<f32>", "complex<f64>"};
    const size_t sizes[] = {4, 8, 4, 8, 1, 1, 2, 2, 4, 8, 1, 2, 2, 8, 16};
    for (tl_type type = TL_TYPE_F32; type <= TL_TYPE_C128; type++) {
        const char *name = names[type - 1];
        size_t size = sizes[type - 1];
        char program[200], bytes[33] = {0};
        sprintf(program, "func.func @f(%%x: tensor<2x%s>) -> tensor<2x%s> { return %%x : tensor<2x%s> }", name, name, name);
        tl_executable *identity = tl_compile(context, client, program);
        // At an odd address, which no type but the smallest is aligned to.
        bytes[1 + size] = 1;
        tl_tensor *tensor = tl_tensor_borrow(bytes + 1, type, 1, SIZES(2), NULL), *result;
        CHECK(tl_execute(context, identity, &tensor, 1, &result, 1) && tl_executable_free(identity));
        CHECK(tl_tensor_type(result) == type && !memcmp(tl_tensor_data(result), bytes + 1, 2 * size));
        free_all(TENSORS(tensor, result), 2);
    }
}

static void tuples_are_flat_lists(void) {
    tl_executable *swap = tl_compile(context, client,
        "func.func @main(%p: tuple<tensor<i32>, tensor<0xf32>>) -> (tensor<0xf32>, tensor<i32>, tensor<i32>) {\n"
        "  %0 = stablehlo.get_tuple_element %p[0] : (tuple<tensor<i32>, tensor<0xf32>>) -> tensor<i32>\n"
        "  %1 = stablehlo.get_tuple_element %p[1] : (tuple<tensor<i32>, tensor<0xf32>>) -> tensor<0xf32>\n"
        "  %2 = stablehlo.negate %0 : tensor<i32>\n"
        "  return %1, %0, %2 : tensor<0xf32>, tensor<i32>, tensor<i32>\n}");
    CHECK(tl_executable_argument_count(swap) == 2 && tl_executable_result_count(swap) == 3);
    tl_shape second = tl_executable_argument_shape(swap, 1), last = tl_executable_result_shape(swap, 2);
    CHECK(second.type == TL_TYPE_F32 && second.rank == 1 && second.dimensions[0] == 0);
    CHECK(last.type == TL_TYPE_I32 && last.rank == 0);
    INVALID(tl_executable_result_shape(swap, 3).type, "index is 3, but there are 3");

    int32_t values[] = {7, 0, 0};
    tl_tensor *at[3], *empty = tl_tensor_borrow(NULL, TL_TYPE_F32, 1, SIZES(0), NULL);
    for (int index = 0; index < 3; index++) at[index] = tl_tensor_borrow(values + index, TL_TYPE_I32, 0, NULL, NULL);
    CHECK(tl_execute_into(context, swap, TENSORS(at[0], empty), 2, TENSORS(empty, at[1], at[2]), 3));
    CHECK(values[1] == 7 && values[2] == -7);
    INVALID(tl_execute_into(context, swap, TENSORS(at[0], empty), 2, TENSORS(empty, at[1], at[1]), 3), "1 and 2 overlap");
    free_all(TENSORS(at[0], at[1], at[2], empty), 4);
    CHECK(tl_executable_free(swap));
}

static void a_large_program_uses_the_clients_threads(void) {
    enum { LENGTH = 400003 };
    tl_client *pair = new_client((tl_options){.threads = 2});
    tl_executable *square = tl_compile(context, pair,
        "func.func @main(%x: tensor<400003xi32>) -> tensor<400003xi32> {\n"
        "  %0 = stablehlo.multiply %x, %x : tensor<400003xi32>\n  return %0 : tensor<400003xi32>\n}");
    CHECK(tl_client_free(pair));
    int32_t *x = malloc(LENGTH * sizeof *x), *y = malloc(LENGTH * sizeof *y);
    for (int at = 0; at < LENGTH; at++) x[at] = at % 1000;
    tl_tensor *from = tl_tensor_borrow(x, TL_TYPE_I32, 1, SIZES(LENGTH), NULL);
    tl_tensor *to = tl_tensor_borrow(y, TL_TYPE_I32, 1, SIZES(LENGTH), NULL);
    CHECK(tl_execute_into(context, square, &from, 1, &to, 1) && tl_executable_free(square));
    for (int at = 0; at < LENGTH; at++) CHECK(y[at] == x[at] * x[at]);
    free_all(TENSORS(from, to), 2);
    free(x);
    free(y);
}

int main(void) {
    context = tl_context_new();
    client = new_client((tl_options){.cache_dir = "cache"});
    getters_describe_the_callers_memory();
    every_type_passes_through();
    tuples_are_flat_lists();
    a_large_program_uses_the_clients_threads();

    CHECK(tl_save(context, client, SUBTRACT, "subtract.saved"));
    size_t size;
    const char *saved = read_file("subtract.saved", &size);
    tl_client *other = new_client((tl_options){0});
    tl_client *interpreter = tl_client_new((tl_options){.backend = TL_BACKEND_INTERPRETER});
    arguments_and_outputs_have_any_strides(tl_compile(context, client, SUBTRACT));
    arguments_and_outputs_have_any_strides(tl_compile(context, interpreter, SUBTRACT));
    arguments_and_outputs_have_any_strides(tl_load(context, other, saved, size));
    arguments_and_outputs_have_any_strides(tl_compile_file(context, other, "subtract.saved"));
    INVALID(tl_load(context, other, saved, size - 1), "damaged");

    CHECK(tl_client_free(interpreter) && tl_client_free(other) && tl_client_free(client) && tl_context_free(context));
    CHECK(tl_last_status() == TL_STATUS_OK);
}
