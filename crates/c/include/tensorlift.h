// tensorlift: compiles StableHLO programs to native code, and runs them.
//
// - Failure is NULL or false, unless a function says otherwise. `tl_last_status` and `tl_last_message` say why.
// - A NULL handle fails the call and keeps the earlier failure's status, so a chain of calls can be checked once.
// - Freeing NULL does nothing. Using or freeing a handle that was freed is an error, and harms nothing.
// - Any thread may use any handle at any time.
// - Strings are UTF-8. A list has as many elements as its count says, and may be NULL if that is 0.
// - Borrowed memory must be valid during each call that is given its tensor. Nobody else may write it meanwhile,
//   nor read an output.
//
// cbindgen generates this file from the library's source.

#ifndef TENSORLIFT_H
#define TENSORLIFT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The most axes that a borrowed tensor may have.
#define TL_MAX_RANK 64

// How a call ended. The names and the numbers are gRPC's.
typedef enum tl_status {
    // Nothing failed.
    TL_STATUS_OK = 0,
    // The work was cancelled.
    TL_STATUS_CANCELLED = 1,
    // A host function failed.
    TL_STATUS_UNKNOWN = 2,
    // A program, an argument, a file or an option is wrong.
    TL_STATUS_INVALID_ARGUMENT = 3,
    // The time that a run or a wait was given has passed.
    TL_STATUS_DEADLINE_EXCEEDED = 4,
    // Nothing has this name.
    TL_STATUS_NOT_FOUND = 5,
    // Something has this name already.
    TL_STATUS_ALREADY_EXISTS = 6,
    // Reserved.
    TL_STATUS_PERMISSION_DENIED = 7,
    // A size is past a limit, or memory ran out.
    TL_STATUS_RESOURCE_EXHAUSTED = 8,
    // A feed or a context is closed.
    TL_STATUS_FAILED_PRECONDITION = 9,
    // A check in the program did not hold, or replicas fell out of step.
    TL_STATUS_ABORTED = 10,
    // Reserved.
    TL_STATUS_OUT_OF_RANGE = 11,
    // The program uses an op or a type that tensorlift does not have.
    TL_STATUS_UNIMPLEMENTED = 12,
    // A bug in tensorlift.
    TL_STATUS_INTERNAL = 13,
    // A device is stopped, or its queue is full.
    TL_STATUS_UNAVAILABLE = 14,
    // Reserved.
    TL_STATUS_DATA_LOSS = 15,
    // Reserved.
    TL_STATUS_UNAUTHENTICATED = 16,
} tl_status;

// How much a log message matters. The numbers are PlaidML's, and are in no order.
typedef enum tl_severity {
    // A single run's progress. Needs verbosity 2.
    TL_SEVERITY_TRACE = 2,
    // A compile, or a run that ended early. Needs verbosity 1.
    TL_SEVERITY_DEBUG = 4,
    // Reserved: nothing in the library ends the process.
    TL_SEVERITY_FATAL = 8,
    // A bug, such as a panic.
    TL_SEVERITY_ERROR = 16,
    // Something was worked around, such as a cache that cannot be written.
    TL_SEVERITY_WARNING = 32,
    // Reserved.
    TL_SEVERITY_VERBOSE = 64,
    // Normal operation.
    TL_SEVERITY_INFO = 128,
} tl_severity;

// The type of a tensor's elements.
typedef enum tl_type {
    // No tensor has this type: it is what a failed call returns.
    TL_TYPE_INVALID = 0,
    TL_TYPE_F32 = 1,
    TL_TYPE_F64 = 2,
    TL_TYPE_I32 = 3,
    TL_TYPE_I64 = 4,
    TL_TYPE_I8 = 5,
    TL_TYPE_U8 = 6,
    TL_TYPE_I16 = 7,
    TL_TYPE_U16 = 8,
    TL_TYPE_U32 = 9,
    TL_TYPE_U64 = 10,
    // One byte. Any but 0 is true, and results hold 0 or 1.
    TL_TYPE_BOOL = 11,
    TL_TYPE_F16 = 12,
    TL_TYPE_BF16 = 13,
    // Two floats, as `float _Complex` is.
    TL_TYPE_C64 = 14,
    // Two doubles.
    TL_TYPE_C128 = 15,
} tl_type;

// What runs a program.
typedef enum tl_backend {
    // Fused native code.
    TL_BACKEND_JIT = 0,
    // One op at a time: slow, and the reference.
    TL_BACKEND_INTERPRETER = 1,
} tl_backend;

// The instructions that generated code may use.
typedef enum tl_isa {
    // All that the processor has.
    TL_ISA_NATIVE = 0,
    // No AVX-512, which Valgrind cannot run.
    TL_ISA_AVX2 = 1,
    // 128-bit vectors only.
    TL_ISA_PORTABLE = 2,
} tl_isa;

// The owner of what executables share: threads, memory, caches and feeds.
typedef struct tl_client tl_client;

// A scope for compiles, runs and waits, on any number of threads. They are cancelled, awaited and logged together.
typedef struct tl_context tl_context;

// A program that is ready to run. Its arguments and results are flat lists of arrays: tuples count depth first.
typedef struct tl_executable tl_executable;

// An array: the caller's memory, or a result, which is row-major and read-only.
typedef struct tl_tensor tl_tensor;

// Gets each log message, on any thread and on several at once. The message lasts until it returns.
typedef void (*tl_logger)(void *argument, enum tl_severity severity, const char *message);

// How a client compiles and runs. A field that is zero has its default, so start from `{0}`.
typedef struct tl_options {
    // How many threads work on one call, the caller included. By default, one for each core.
    size_t threads;
    // How many copies of a program each run has, all on the same arguments. By default, 1.
    size_t replicas;
    // How much each feed holds before a push waits. By default, 1 GiB.
    size_t feed_bytes;
    enum tl_backend backend;
    enum tl_isa isa;
    // Fixes the programs' random numbers.
    uint64_t seed;
    // The folder that keeps compiled programs for other processes. By default, there is none.
    const char *cache_dir;
} tl_options;

// The type and dimensions of an argument or a result.
typedef struct tl_shape {
    enum tl_type type;
    int rank;
    // It lasts as long as the executable.
    const size_t *dimensions;
} tl_shape;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The status of this thread's last failure, or `TL_STATUS_OK` if there has been none since it was cleared.
// A call that succeeds leaves it alone.
enum tl_status tl_last_status(void);

// The message of this thread's last failure, or "". It lasts until the thread's next failure or `tl_clear_status`.
const char *tl_last_message(void);

// Forgets this thread's failures.
void tl_clear_status(void);

// A context with no time-out and no event log.
struct tl_context *tl_context_new(void);

// Ends the context's runs and waits with `TL_STATUS_CANCELLED`, and all later ones too. It does not wait for them.
bool tl_context_cancel(struct tl_context *context);

// Ends each later run or wait with `TL_STATUS_DEADLINE_EXCEEDED` after this long. `INFINITY` is no limit.
bool tl_context_set_timeout(struct tl_context *context, double seconds);

// Logs the context's later calls as a Chrome trace. The file is written when the context is freed, or at the next
// call of this function. A NULL path ends the logging.
bool tl_context_set_event_log(struct tl_context *context, const char *path);

// Waits for the context's calls on other threads, writes its event log, and frees it even if that write fails.
// Another thread may still cancel it during the wait.
bool tl_context_free(struct tl_context *context);

// Sets the process's one logger. NULL removes it. Once this returns, the last logger is not running and will not be
// called again, so its argument may be freed.
bool tl_set_logger(tl_logger logger, void *argument);

// At 0, the default, the logger gets `TL_SEVERITY_INFO` and what is worse. 1 adds debugging, and 2 adds tracing.
void tl_set_verbosity(size_t level);

// The value of a counter, over all clients, or -1 if there is none of this name.
int64_t tl_counter(const char *name);

// Sets a counter, which goes on counting from there.
bool tl_set_counter(const char *name, int64_t value);

// The name of each counter in turn, and NULL after the last.
const char *tl_counter_name(size_t index);

// Wraps the caller's memory, and copies none of it. `data` is the element whose indices are all 0.
//
// `strides` count elements, and may be negative or zero. NULL means row-major. `dimensions` may be NULL if `rank`
// is 0, and `data` may be if there are no elements. Both lists are copied.
struct tl_tensor *tl_tensor_borrow(void *data,
                                   enum tl_type type,
                                   int rank,
                                   const size_t *dimensions,
                                   const ptrdiff_t *strides);

// `tl_tensor_borrow`, for memory that must not be written. The tensor is refused as an output.
struct tl_tensor *tl_tensor_borrow_const(const void *data,
                                         enum tl_type type,
                                         int rank,
                                         const size_t *dimensions,
                                         const ptrdiff_t *strides);

// The type of the elements, or `TL_TYPE_INVALID`.
enum tl_type tl_tensor_type(const struct tl_tensor *tensor);

// The number of axes, or -1.
int tl_tensor_rank(const struct tl_tensor *tensor);

// The number of elements, or -1.
int64_t tl_tensor_element_count(const struct tl_tensor *tensor);

// The size of each axis, outermost first. The list lasts as long as the tensor.
const size_t *tl_tensor_dimensions(const struct tl_tensor *tensor);

// The stride of each axis, in elements. The list lasts as long as the tensor.
const ptrdiff_t *tl_tensor_strides(const struct tl_tensor *tensor);

// The element whose indices are all 0. A result's memory lasts as long as the tensor.
const void *tl_tensor_data(const struct tl_tensor *tensor);

// Copies the elements to a borrowed tensor of the same type and dimensions. The two may overlap.
bool tl_tensor_copy(struct tl_tensor *target, const struct tl_tensor *source);

// Frees the handle, and a result's memory. Borrowed memory stays the caller's.
bool tl_tensor_free(struct tl_tensor *tensor);

// A client. Its threads start when a program first has work for them.
struct tl_client *tl_client_new(struct tl_options options);

// Frees the handle. The client's executables go on working, and its threads end with the last of them.
bool tl_client_free(struct tl_client *client);

// Compiles StableHLO text, whose entry is `@main` or its only function.
struct tl_executable *tl_compile(struct tl_context *context, struct tl_client *client, const char *program);

// Compiles a file of StableHLO text, or loads a saved executable.
struct tl_executable *tl_compile_file(struct tl_context *context, struct tl_client *client, const char *path);

// Loads the bytes of a saved executable, and keeps no pointer to them. They hold machine code: load only what you
// would trust as a shared library.
struct tl_executable *tl_load(struct tl_context *context, struct tl_client *client, const void *bytes, size_t size);

// Compiles StableHLO text to a file that holds a saved executable, as `tensorlift compile` does.
bool tl_save(struct tl_context *context, struct tl_client *client, const char *program, const char *path);

// How many arrays it takes, or -1.
ptrdiff_t tl_executable_argument_count(const struct tl_executable *executable);

// How many arrays it gives, or -1.
ptrdiff_t tl_executable_result_count(const struct tl_executable *executable);

// The shape of an argument. On failure its type is `TL_TYPE_INVALID`.
struct tl_shape tl_executable_argument_shape(const struct tl_executable *executable, size_t index);

// The shape of a result. On failure its type is `TL_TYPE_INVALID`.
struct tl_shape tl_executable_result_shape(const struct tl_executable *executable, size_t index);

// Runs the program, and fills `results` with new tensors, each for the caller to free. On failure it fills it with
// NULL. Arguments are never changed.
bool tl_execute(struct tl_context *context,
                const struct tl_executable *executable,
                struct tl_tensor *const *arguments,
                size_t argument_count,
                struct tl_tensor **results,
                size_t result_count);

// Runs the program, and writes its results to borrowed tensors of their shapes.
//
// Outputs may have any strides that keep their elements apart, and may overlap the arguments. If none does either,
// nothing is copied. A run that starts and then fails leaves each output as it was, or zero.
bool tl_execute_into(struct tl_context *context,
                     const struct tl_executable *executable,
                     struct tl_tensor *const *arguments,
                     size_t argument_count,
                     struct tl_tensor *const *outputs,
                     size_t output_count);

// Frees the executable. Its results stay valid, and so do its runs on other threads.
bool tl_executable_free(struct tl_executable *executable);

// Copies the arrays of one value to a replica's infeed, and waits for room if need be.
bool tl_infeed_push(struct tl_context *context,
                    struct tl_client *client,
                    size_t replica,
                    struct tl_tensor *const *arrays,
                    size_t array_count);

// Waits for the next value of a replica's outfeed, and writes its arrays to borrowed tensors. If they have other
// shapes, the call fails and the value stays queued.
bool tl_outfeed_pop(struct tl_context *context,
                    struct tl_client *client,
                    size_t replica,
                    struct tl_tensor *const *outputs,
                    size_t output_count);

// Ends the stream. Pushing then fails with `TL_STATUS_FAILED_PRECONDITION`, and so does a run that finds it empty.
bool tl_infeed_close(struct tl_client *client, size_t replica);

// Ends the stream. A run that adds to it then fails, and so does popping once it is empty.
bool tl_outfeed_close(struct tl_client *client, size_t replica);

// Empties both of a replica's feeds, and opens them if they were closed.
bool tl_feeds_reset(struct tl_client *client, size_t replica);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* TENSORLIFT_H */
