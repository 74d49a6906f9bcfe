"""`ComputationBuilder`, and those of its ops that are not element-wise."""

import enum
from collections.abc import Iterable

import numpy as np

from ._arguments import as_array
from ._computation import LocalComputation
from ._elementwise import ElementwiseOps
from ._recorder import Handle, Integers
from ._shapes import HostValue, Shape, describe, require_numpy_array_layout


class PaddingType(enum.Enum):
    """`VALID` pads nothing. `SAME` pads for `ceil(size / stride)` results, with the odd element at the high end."""

    VALID = 1
    SAME = 2


class ComputationBuilder(ElementwiseOps):
    """Records ops and infers their shapes. The last op added is the result of the computation that `Build` gives.

    An op that does not fit its operands raises nothing: `Build` reports the first such op, with the line that added it.
    """

    # Values

    def ParameterWithShape(self, shape: Shape, name: str | None = None, parameter_num: int | None = None) -> Handle:
        """A parameter. Those with no `parameter_num` are counted from 0, whatever numbers the others have."""
        return self._add("Parameter", describe(shape), name, parameter_num)

    def ParameterFromNumpy(self, value: HostValue, name: str | None = None, parameter_num: int | None = None) -> Handle:
        """As `ParameterWithShape`, with the shape of an array or of a tuple of them."""
        return self._add("Parameter", describe(Shape.from_numpy(value)), name, parameter_num)

    def Constant(self, value: HostValue) -> Handle:
        """A copy of an array, or of a tuple of them."""
        return self._add("Constant", require_numpy_array_layout(value))

    def ConstantF32Scalar(self, value: float) -> Handle:
        """An `f32[]` constant."""
        return self._add("Constant", as_array(value, np.float32))

    def ConstantF64Scalar(self, value: float) -> Handle:
        """An `f64[]` constant."""
        return self._add("Constant", as_array(value, np.float64))

    def ConstantS32Scalar(self, value: int) -> Handle:
        """An `s32[]` constant."""
        return self._add("Constant", as_array(value, np.int32))

    def ConstantS64Scalar(self, value: int) -> Handle:
        """An `s64[]` constant."""
        return self._add("Constant", as_array(value, np.int64))

    def ConstantPredScalar(self, value: bool) -> Handle:
        """A `pred[]` constant."""
        return self._add("Constant", as_array(value, np.bool_))

    def Tuple(self, *ops: Handle) -> Handle:
        """A tuple of these values, which may be tuples themselves."""
        return self._add("Tuple", ops)

    def GetTupleElement(self, tup: Handle, index: int) -> Handle:
        """One element of a tuple."""
        return self._add("GetTupleElement", tup, index)

    # Data movement

    def Broadcast(self, operand: Handle, sizes: Integers) -> Handle:
        """Repeats the array along new leading axes: `[3]` with sizes `[2]` gives `[2, 3]`."""
        return self._add("Broadcast", operand, sizes)

    def Reshape(self, operand: Handle, dimensions: Integers, new_sizes: Integers) -> Handle:
        """Transposes by the permutation `dimensions`, then gives the elements `new_sizes` in row-major order."""
        return self._add("Reshape", operand, dimensions, new_sizes)

    def Collapse(self, operand: Handle, dimensions: Integers) -> Handle:
        """Merges a run of consecutive axes into one, in place."""
        return self._add("Collapse", operand, dimensions)

    def Transpose(self, operand: Handle, permutation: Integers) -> Handle:
        """Axis `i` of the result is axis `permutation[i]` of the operand."""
        return self._add("Transpose", operand, permutation)

    def Trans(self, operand: Handle) -> Handle:
        """The transpose of a matrix."""
        return self._add("Transpose", operand, (1, 0))

    def Rev(self, operand: Handle, dimensions: Integers) -> Handle:
        """Reverses the order of the elements along each of these axes."""
        return self._add("Rev", operand, dimensions)

    def Concatenate(self, operands: Iterable[Handle], dimension: int) -> Handle:
        """Joins one or more arrays along an axis. They must agree on every other axis."""
        return self._add("Concatenate", operands, dimension)

    def Slice(self, operand: Handle, start_indices: Integers, limit_indices: Integers, strides: Integers | None = None) -> Handle:
        """The box from the starts up to, but not including, the limits. Strides are 1 by default."""
        return self._add("Slice", operand, start_indices, limit_indices, strides)

    def DynamicSlice(self, operand: Handle, start_indices: Handle, slice_sizes: Integers) -> Handle:
        """A box whose corner is an integer vector known at run time. It is moved inwards until the box fits."""
        return self._add("DynamicSlice", operand, start_indices, slice_sizes)

    def DynamicUpdateSlice(self, operand: Handle, update: Handle, start_indices: Handle) -> Handle:
        """A copy with `update` written at a corner that is as for `DynamicSlice`."""
        return self._add("DynamicUpdateSlice", operand, update, start_indices)

    def Sort(self, operand: Handle) -> Handle:
        """Sorts each row along the last axis: ascending, stable, and with NaN last."""
        return self._add("Sort", operand)

    # Ops that apply other computations

    def Call(self, computation_to_apply: LocalComputation, operands: Iterable[Handle]) -> Handle:
        """The computation's result for these arguments."""
        return self._add("Call", computation_to_apply, operands)

    def While(self, cond: LocalComputation, body: LocalComputation, init: Handle) -> Handle:
        """Replaces a value with `body` of it for as long as `cond` of it holds, and gives the last one."""
        return self._add("While", cond, body, init)

    def Map(
        self,
        operands: Iterable[Handle],
        computation_to_apply: LocalComputation,
        dimensions: Integers,
        static_operands: Iterable[Handle] = (),
    ) -> Handle:
        """Applies the computation at each index: to one element of each operand, then to the whole static operands.

        `dimensions` must list all of the operands' axes in order.
        """
        return self._add("Map", operands, computation_to_apply, dimensions, static_operands)

    def Reduce(self, operand: Handle, init_value: Handle, computation_to_apply: LocalComputation, dimensions: Integers) -> Handle:
        """Folds these axes away, in any order. The other axes keep their order."""
        return self._add("Reduce", operand, init_value, computation_to_apply, dimensions)

    def ReduceWindow(
        self,
        operand: Handle,
        init_value: Handle,
        computation_to_apply: LocalComputation,
        window_dimensions: Integers,
        window_strides: Integers,
        padding: PaddingType,
    ) -> Handle:
        """Reduces each place of a window that slides along every axis. Padding counts as `init_value`."""
        return self._add("ReduceWindow", operand, init_value, computation_to_apply, window_dimensions, window_strides, padding)

    def SelectAndScatter(
        self,
        operand: Handle,
        select: LocalComputation,
        window_dimensions: Integers,
        window_strides: Integers,
        padding: PaddingType,
        source: Handle,
        init_value: Handle,
        scatter: LocalComputation,
    ) -> Handle:
        """Chooses one element at each place of a window, and there combines that place's element of `source` into an
        array that starts as `init_value`, with `scatter(current, new)`.

        A window is read in row-major order, and `select(kept, next)` says whether to keep the earlier element.
        """
        window = (window_dimensions, window_strides, padding)
        return self._add("SelectAndScatter", operand, source, init_value, *window, select, scatter)

    # Products

    def Dot(self, lhs: Handle, rhs: Handle) -> Handle:
        """The product of vectors and matrices: sums over the last axis of `lhs` and the first of `rhs`."""
        return self._add("Dot", lhs, rhs)

    def Conv(self, lhs: Handle, rhs: Handle, window_strides: Integers, padding: PaddingType) -> Handle:
        """Slides the kernel `rhs`, unflipped, over `lhs`.

        `lhs` and the result are (batch, feature, spatial...), and `rhs` is (output feature, input feature, spatial...).
        """
        return self._add("Conv", lhs, rhs, window_strides, padding, (), ())

    def ConvWithGeneralPadding(
        self,
        lhs: Handle,
        rhs: Handle,
        window_strides: Integers,
        padding: Iterable[tuple[int, int]],
        lhs_dilation: Integers,
        rhs_dilation: Integers,
    ) -> Handle:
        """`Conv` with a low and a high padding for each spatial axis, and dilations. Empty dilations mean 1."""
        return self._add("Conv", lhs, rhs, window_strides, padding, lhs_dilation, rhs_dilation)

    # Effects, which run in the order that they were added and are never merged or dropped

    def RngNormal(self, mu: Handle, sigma: Handle, dims: Integers) -> Handle:
        """Floats from the normal distribution with this scalar mean and standard deviation."""
        return self._add("RngNormal", mu, sigma, dims)

    def RngUniform(self, a: Handle, b: Handle, dims: Integers) -> Handle:
        """Integers or floats spread evenly from the scalar `a` up to, and never including, the scalar `b`."""
        return self._add("RngUniform", a, b, dims)

    def Infeed(self, shape: Shape) -> Handle:
        """The next value that `transfer_to_infeed` gave this replica. The run waits for one."""
        return self._add("Infeed", describe(shape))

    def Outfeed(self, operand: Handle) -> None:
        """Queues a value for `transfer_from_outfeed`. It has no result, so it does not count as the last op."""
        self._add("Outfeed", operand)

    def CrossReplicaSum(self, operand: Handle) -> Handle:
        """The element-wise sum over all replicas."""
        return self._add("CrossReplicaSum", operand)
