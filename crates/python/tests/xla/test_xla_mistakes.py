"""Plain mistakes in calling `xla_client`, which are all `RuntimeError`s."""

import numpy as np
import pytest

from tensorlift.xla_client import ComputationBuilder, LocalBuffer, OpMetadata, Shape, transfer_to_infeed

ONE, RAGGED = np.float32(1), [[1], [1, 2]]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda c: ComputationBuilder(None), "name must be a str"),
        (lambda c: c.ConstantS32Scalar(2**40), "out of bounds"),
        (lambda c: c.ConstantF32Scalar(1j), "complex"),
        (lambda c: c.Constant(RAGGED), "cannot make an array"),
        (lambda c: c.ParameterFromNumpy(RAGGED), "cannot make an array"),
        (lambda c: c.ParameterWithShape(Shape(object, 3)), "must be a sequence"),
        (lambda c: c.ConvertElementType(c.Constant(ONE), [1]), "element types"),
        (lambda c: c.SetOpMetadata(None), "OpMetadata"),
        (lambda c: c.SetOpMetadata(OpMetadata(source_file="model.py", source_line=-1)), "source_line"),
        (lambda c: Shape("real", ()), "dtype"),
        (lambda c: c.Build().Compile(Shape(np.float32, ())), "argument_shapes must be a sequence"),
        (lambda c: c.Build().CompileWithExampleArguments(ONE), "arguments must be a sequence"),
        (lambda c: c.Build().Compile().Execute(ONE), "arguments must be a sequence"),
        (lambda c: c.Build().Compile().ExecuteWithLocalBuffers(LocalBuffer.from_py(ONE)), "arguments must be a sequence"),
        (lambda c: transfer_to_infeed(ONE, np.arange(2)), "integer"),
    ],
)
def test_a_mistake_is_a_runtime_error_that_says_what_is_wrong(mistake, message):
    c = ComputationBuilder("mistaken")
    c.Constant(ONE)
    with pytest.raises(RuntimeError, match=message):
        mistake(c)
