// Multiplies a matrix's columns by a vector. The matrix is read upside down, through a negative stride.
#include <stdio.h>
#include <tensorlift.h>

static const char *PROGRAM =
    "func.func @main(%x: tensor<2x3xf32>, %k: tensor<3xf32>) -> tensor<2x3xf32> {\n"
    "  %0 = stablehlo.broadcast_in_dim %k, dims = [1] : (tensor<3xf32>) -> tensor<2x3xf32>\n"
    "  %1 = stablehlo.multiply %x, %0 : tensor<2x3xf32>\n"
    "  return %1 : tensor<2x3xf32>\n"
    "}";

int main(void) {
    float x[2][3] = {{1, 2, 3}, {4, 5, 6}}, k[3] = {1, 10, 100}, y[2][3];

    tl_context *context = tl_context_new();
    tl_client *client = tl_client_new((tl_options){0});
    tl_executable *scale = tl_compile(context, client, PROGRAM);
    tl_tensor *arguments[] = {
        tl_tensor_borrow_const(x[1], TL_TYPE_F32, 2, (size_t[]){2, 3}, (ptrdiff_t[]){-3, 1}),
        tl_tensor_borrow_const(k, TL_TYPE_F32, 1, (size_t[]){3}, NULL),
    };
    tl_tensor *output = tl_tensor_borrow(y, TL_TYPE_F32, 2, (size_t[]){2, 3}, NULL);

    // A failure above left a NULL, so this one check covers them all.
    bool ok = tl_execute_into(context, scale, arguments, 2, &output, 1);
    if (ok)
        printf("%g %g %g\n%g %g %g\n", y[0][0], y[0][1], y[0][2], y[1][0], y[1][1], y[1][2]);
    else
        fprintf(stderr, "%s\n", tl_last_message());

    tl_tensor_free(output);
    tl_tensor_free(arguments[1]);
    tl_tensor_free(arguments[0]);
    tl_executable_free(scale);
    tl_client_free(client);
    tl_context_free(context);
    return !ok;
}
