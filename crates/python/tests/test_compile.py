"""`tensorlift.compile`: what goes in, what comes out, and what is refused."""

import array
import gc
import pickle
import resource
import weakref

import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from programs import HOST_CALL, double, identity, in_new_process, unary

import tensorlift

TYPES = {
    "i1": bool, "i8": np.int8, "i16": np.int16, "i32": np.int32, "i64": np.int64,
    "ui8": np.uint8, "ui16": np.uint16, "ui32": np.uint32, "ui64": np.uint64,
    "f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64,
    "complex<f32>": np.complex64, "complex<f64>": np.complex128,
}  # fmt: skip
MATRIX = np.arange(12, dtype=np.float32).reshape(3, 4)


class Exporter:
    """An array that speaks only DLPack."""

    def __init__(self, wrapped):
        self.wrapped = wrapped

    def __dlpack__(self, **options):
        return self.wrapped.__dlpack__(**options)


class OldExporter(Exporter):
    def __dlpack__(self, stream=None):
        return self.wrapped.__dlpack__()


def read_only(x):
    x = x.copy()
    x.flags.writeable = False
    return x


@pytest.mark.parametrize("name", TYPES)
def test_every_element_type_goes_in_and_comes_out(name):
    x = np.arange(3).astype(TYPES[name])
    reverse = tensorlift.compile(unary("stablehlo.reverse %x, dims = [0]", f"3x{name}"))
    assert_array_equal(reverse(x), x[::-1], strict=True)
    assert_array_equal(reverse(Exporter(jnp.asarray(x) if name == "bf16" else x)), x[::-1], strict=True)


@pytest.mark.parametrize(
    "x",
    [
        np.asfortranarray(MATRIX),
        np.repeat(MATRIX, 2, axis=1)[:, ::2],
        MATRIX[::-1, ::-1],
        np.broadcast_to(MATRIX[0], (3, 4)),
        read_only(MATRIX),
        MATRIX.astype(">f4"),
        np.asfortranarray(MATRIX.astype(">f4")),
        np.frombuffer(b"\0" + MATRIX.tobytes(), np.float32, offset=1).reshape(3, 4),
        np.rec.fromarrays([MATRIX, MATRIX.astype(np.int8)])["f0"],
    ],
    ids=["Fortran", "strided", "reversed", "broadcast", "read-only", "swapped", "swapped Fortran", "unaligned", "field"],
)
def test_every_layout_gives_the_same_result(x):
    assert_array_equal(tensorlift.compile(double("3x4xf32"))(x), (x + x).astype(np.float32), strict=True)


@pytest.mark.parametrize(
    "x",
    [
        jnp.asarray(MATRIX),
        Exporter(np.asfortranarray(MATRIX)),
        Exporter(read_only(MATRIX)),
        OldExporter(MATRIX),
        memoryview(MATRIX),
    ],
)
def test_other_libraries_arrays_are_taken(x):
    result = tensorlift.compile(double("3x4xf32"))(x)
    assert_array_equal(result, 2 * MATRIX, strict=True)
    assert np.shares_memory(np.from_dlpack(result), result)


def test_any_byte_but_zero_is_true():
    result = tensorlift.compile(unary("stablehlo.not %x", "3xi1"))(np.array([0, 1, 2], np.uint8).view(bool))
    assert result.view(np.uint8).tolist() == [1, 0, 0]


def test_bf16_is_taken_as_numpy_saves_it():
    x = np.array([1.5, 2], ml_dtypes.bfloat16)
    assert_array_equal(tensorlift.compile(double("2xbf16"))(x.view("V2")), x + x, strict=True)


@pytest.mark.parametrize(
    ("name", "value"),
    [("f32", 1.5), ("f32", 2), ("f32", np.float32(2)), ("bf16", 1.5), ("ui8", 200), ("i1", True), ("complex<f32>", 1j)],
)
def test_a_python_number_takes_its_parameters_width(name, value):
    assert_array_equal(tensorlift.compile(identity(name))(value), np.array(value, TYPES[name]), strict=True)


def test_empty_arrays_tuples_and_tokens_keep_their_structure():
    nested = "tuple<tensor<0x2xf32>, tuple<tensor<i32>>>"
    program = f"""func.func @main(%x: {nested}, %t: !stablehlo.token) -> ({nested}, !stablehlo.token) {{
        return %x, %t : {nested}, !stablehlo.token }}"""
    (empty, (number,)), token = tensorlift.compile(program)((np.zeros((0, 2), np.float32), [7]), None)
    assert (empty.shape, number, token) == ((0, 2), 7, None)
    with pytest.raises(tensorlift.InvalidArgument, match="parameter 0 .* expected a tuple of length 2"):
        tensorlift.compile(program)((empty,), None)


def test_a_result_outlives_its_executable_and_later_calls_leave_it_alone():
    executable, x = tensorlift.compile(identity("100000xf32")), np.ones(100000, np.float32)
    held = executable(x)[::2]
    for _ in range(3):
        executable(x + 1)[:] = 5
    x[:] = 9
    del executable
    gc.collect()
    assert (held == 1).all()


def test_a_donated_parameter_never_changes_the_callers_array():
    x = MATRIX.copy()
    program = double("3x4xf32").replace("%x: tensor<3x4xf32>", "%x: tensor<3x4xf32> {tf.aliasing_output = 0 : i32}")
    assert_array_equal(tensorlift.compile(program)(x), 2 * MATRIX)
    assert_array_equal(x, MATRIX)


def test_a_large_call_copies_nothing_and_faults_no_pages_in():
    executable, x = tensorlift.compile(double("4194304xf32"), threads=1), np.ones(1 << 22, np.float32)
    address = executable(x).ctypes.data
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    assert {executable(x).ctypes.data for _ in range(20)} == {address}
    # A copy would take eight huge pages a call, at the least.
    assert resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before < 80


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((MATRIX.astype(np.float64),), r"parameter 0 \(arg0\) takes f32\[3,4\], but the argument is f64\[3,4\]"),
        ((MATRIX.astype(">f8"),), r"but the argument is f64\[3,4\]"),
        ((MATRIX.T,), r"but the argument is f32\[4,3\]"),
        ((MATRIX.ravel(),), r"but the argument is f32\[12\]"),
        ((array.array("i", [1]),), r"but the argument is s32\[1\]"),
        ((1.0,), r"but the argument is f32\[\]"),
        ((MATRIX.tolist(),), "parameter 0 .* expected an array, not list"),
        ((None,), "parameter 0 .* expected an array, not NoneType"),
        ((MATRIX.astype(object),), "parameter 0 .* dtype object"),
        ((Exporter(MATRIX.astype(">f4")),), "parameter 0 .* byte order"),
        ((), "takes 1 argument, but was given 0"),
        ((MATRIX, "more"), "takes 1 argument, but was given 2"),
    ],
)
def test_a_wrong_argument_is_named_and_never_converted(arguments, message):
    with pytest.raises(tensorlift.InvalidArgument, match=message):
        tensorlift.compile(double("3x4xf32"))(*arguments)


@pytest.mark.parametrize("name", ["float8_e5m2", "float8_e4m3fn", "int4"])
def test_an_element_type_that_is_lacking_is_refused_by_name(name):
    with pytest.raises(tensorlift.Unimplemented, match=f"parameter 0 .* {name} is not supported"):
        tensorlift.compile(double("3x4xf32"))(np.zeros((3, 4), getattr(ml_dtypes, name)))


@pytest.mark.parametrize(
    ("name", "value"), [("f32", np.float64(1)), ("i32", 1.5), ("i32", 2**31), ("ui8", -1), ("f32", True), ("i1", 1)]
)
def test_a_scalar_that_does_not_fit_is_refused(name, value):
    with pytest.raises(tensorlift.InvalidArgument, match="parameter 0"):
        tensorlift.compile(identity(name))(value)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"backend": "gpu"}, "backend must be one of 'jit', 'interpreter', not 'gpu'"),
        ({"isa": 2}, "isa must be one of"),
        ({"threads": 0}, "threads must be from 1"),
        ({"threads": -1}, "threads must be a positive integer, not -1"),
        ({"cache_dir": 3}, "cache_dir must be a path"),
        ({"context": 3}, "context must be"),
        ({"host_functions": {"ask": 3}}, "host_functions must"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(tensorlift.InvalidArgument, match=message):
        tensorlift.compile(double("f32"), **options)


def test_a_wrong_program_gets_the_class_of_its_status(tmp_path):
    assert issubclass(tensorlift.Error, RuntimeError)
    assert list(tensorlift.exceptions.BY_STATUS) == list(range(1, 17))
    with pytest.raises(tensorlift.Unimplemented, match=":2:.*stablehlo.nothing"):
        tensorlift.compile(unary("stablehlo.nothing %x", "f32"))
    for program in ["func.func", "\ud800", b"not saved", None, tmp_path / "absent.mlir"]:
        with pytest.raises(tensorlift.InvalidArgument):
            tensorlift.compile(program)
    with pytest.raises(tensorlift.InvalidArgument, match="the only keyword is context"):
        tensorlift.compile(double("f32"))(x=1.0)


@pytest.mark.parametrize("options", [{"backend": "interpreter"}, {"isa": "portable"}, {"threads": 2}])
def test_a_file_compiles_under_each_option_and_pickles(options, tmp_path):
    (tmp_path / "double.mlir").write_text(double("3x4xf32"))
    executable = pickle.loads(pickle.dumps(tensorlift.compile(tmp_path / "double.mlir", **options)))
    assert_array_equal(executable(MATRIX), 2 * MATRIX)
    assert repr(executable) == "<tensorlift.Executable main(f32[3,4]) -> f32[3,4]>"


def test_the_cache_folder_comes_from_the_option_or_the_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("TENSORLIFT_CACHE_DIR", str(tmp_path / "environment"))
    tensorlift.compile(double("f32"), cache_dir=tmp_path / "option")
    assert [folder.name for folder in tmp_path.iterdir() if any(folder.iterdir())] == ["option"]
    tensorlift.compile(double("f32"))
    assert any((tmp_path / "environment").iterdir())


def test_a_host_function_is_called_and_its_exception_is_the_cause():
    def ask(x):
        return x[::-1] if x[0] else 1 / 0

    executable = tensorlift.compile(HOST_CALL, host_functions={"ask": ask})
    with pytest.raises(tensorlift.Unknown, match=':3:.*"ask" failed: ZeroDivisionError') as failure:
        executable(np.float32([0, 1]))
    assert isinstance(failure.value.__cause__, ZeroDivisionError)
    assert executable(np.float32([1, 2])).tolist() == [2, 1]


def test_an_executable_in_a_cycle_with_its_host_function_is_collected():
    class Model:
        def __init__(self):
            self.executable = tensorlift.compile(HOST_CALL, host_functions={"ask": self.__init__})

    executable = weakref.ref(Model().executable)
    gc.collect()
    assert executable() is None


def test_numpy_is_the_only_package_needed():
    code = """
        sys.modules.update(jax=None, ml_dtypes=None)
        import numpy as np, programs, tensorlift
        one = np.array([0x3F80], np.uint16).view("V2")
        print(hex(tensorlift.compile(programs.double("1xbf16"))(one).view(np.uint16)[0]))
    """
    assert in_new_process(code) == "0x4000\n"
