"""The builder's element-wise ops."""

from ._recorder import Handle, Integers, Recorder
from ._shapes import dtype_of


class ElementwiseOps(Recorder):
    """No op promotes types. A scalar combines with any array, and at equal rank an axis of size 1 stretches.

    Between arrays of different ranks, `broadcast_dimensions` lists in increasing order the axis of the higher-rank
    operand that each axis of the other one matches.
    """

    def ConvertElementType(self, operand: Handle, new_element_type: int) -> Handle:
        """Each element as a type from `xla_data_pb2`. Floats truncate to integers, and anything but zero is true."""
        return self._add("ConvertElementType", operand, dtype_of(new_element_type))

    def Select(self, pred: Handle, on_true: Handle, on_false: Handle) -> Handle:
        """`on_true` where `pred` holds and `on_false` elsewhere. A scalar `pred` can also choose between tuples."""
        return self._add("Select", pred, on_true, on_false)

    def Not(self, operand: Handle) -> Handle:
        """Logical not of predicates; bitwise not of integers."""
        return self._add("Not", operand)

    def Abs(self, operand: Handle) -> Handle:
        """The absolute value."""
        return self._add("Abs", operand)

    def Neg(self, operand: Handle) -> Handle:
        """`-operand`."""
        return self._add("Neg", operand)

    def Sign(self, operand: Handle) -> Handle:
        """-1, 0 or 1. Zeros and NaN stay as they are."""
        return self._add("Sign", operand)

    def Floor(self, operand: Handle) -> Handle:
        """Rounds floats down."""
        return self._add("Floor", operand)

    def Ceil(self, operand: Handle) -> Handle:
        """Rounds floats up."""
        return self._add("Ceil", operand)

    def Exp(self, operand: Handle) -> Handle:
        """`e` to the power of each float."""
        return self._add("Exp", operand)

    def Log(self, operand: Handle) -> Handle:
        """The natural logarithm."""
        return self._add("Log", operand)

    def Cos(self, operand: Handle) -> Handle:
        """The cosine."""
        return self._add("Cos", operand)

    def Sin(self, operand: Handle) -> Handle:
        """The sine."""
        return self._add("Sin", operand)

    def Tanh(self, operand: Handle) -> Handle:
        """The hyperbolic tangent."""
        return self._add("Tanh", operand)

    def IsFinite(self, operand: Handle) -> Handle:
        """Whether each float is neither infinite nor NaN."""
        return self._add("IsFinite", operand)

    def SqrtF32(self, operand: Handle) -> Handle:
        """The square root of an `F32` array."""
        return self._add("SqrtF32", operand)

    def SquareF32(self, operand: Handle) -> Handle:
        """The square of an `F32` array."""
        return self._add("SquareF32", operand)

    def ReciprocalF32(self, operand: Handle) -> Handle:
        """One over an `F32` array."""
        return self._add("ReciprocalF32", operand)

    def Add(self, lhs: Handle, rhs: Handle, broadcast_dimensions: Integers = ()) -> Handle:
        """`lhs + rhs`."""
        return self._add("Add", lhs, rhs, broadcast_dimensions)

    def Sub(self, lhs: Handle, rhs: Handle, broadcast_dimensions: Integers = ()) -> Handle:
        """`lhs - rhs`."""
        return self._add("Sub", lhs, rhs, broadcast_dimensions)

    def Mul(self, lhs: Handle, rhs: Handle, broadcast_dimensions: Integers = ()) -> Handle:
        """`lhs * rhs`."""
        return self._add("Mul", lhs, rhs, broadcast_dimensions)

    def Div(self, lhs: Handle, rhs: Handle, broadcast_dimensions: Integers = ()) -> Handle:
        """`lhs / rhs`, which for integers is rounded toward zero."""
        return self._add("Div", lhs, rhs, broadcast_dimensions)

    def Rem(self, lhs: Handle, rhs: Handle, broadcast_dimensions: Integers = ()) -> Handle:
        """The remainder, with the sign of `lhs`."""
        return self._add("Rem", lhs, rhs, broadcast_dimensions)

    def Pow(self, lhs: Handle, rhs: Handle, broadcast_dimensions: Integers = ()) -> Handle:
        """`lhs` to the power of `rhs`."""
        return self._add("Pow", lhs, rhs, broadcast_dimensions)

    def Max(self, lhs: Handle, rhs: Handle, broadcast_dimensions: Integers = ()) -> Handle:
        """The greater of the two; NaN if either is."""
        return self._add("Max", lhs, rhs, broadcast_dimensions)

    def Min(self, lhs: Handle, rhs: Handle, broadcast_dimensions: Integers = ()) -> Handle:
        """The lesser of the two; NaN if either is."""
        return self._add("Min", lhs, rhs, broadcast_dimensions)

    def And(self, lhs: Handle, rhs: Handle, broadcast_dimensions: Integers = ()) -> Handle:
        """Logical and of predicates; bitwise and of integers."""
        return self._add("And", lhs, rhs, broadcast_dimensions)

    def Or(self, lhs: Handle, rhs: Handle, broadcast_dimensions: Integers = ()) -> Handle:
        """Logical or of predicates; bitwise or of integers."""
        return self._add("Or", lhs, rhs, broadcast_dimensions)

    def Eq(self, lhs: Handle, rhs: Handle, broadcast_dimensions: Integers = ()) -> Handle:
        """Whether `lhs == rhs`."""
        return self._add("Eq", lhs, rhs, broadcast_dimensions)

    def Ne(self, lhs: Handle, rhs: Handle, broadcast_dimensions: Integers = ()) -> Handle:
        """Whether `lhs != rhs`: the only comparison that holds for NaN."""
        return self._add("Ne", lhs, rhs, broadcast_dimensions)

    def Ge(self, lhs: Handle, rhs: Handle, broadcast_dimensions: Integers = ()) -> Handle:
        """Whether `lhs >= rhs`."""
        return self._add("Ge", lhs, rhs, broadcast_dimensions)

    def Gt(self, lhs: Handle, rhs: Handle, broadcast_dimensions: Integers = ()) -> Handle:
        """Whether `lhs > rhs`."""
        return self._add("Gt", lhs, rhs, broadcast_dimensions)

    def Le(self, lhs: Handle, rhs: Handle, broadcast_dimensions: Integers = ()) -> Handle:
        """Whether `lhs <= rhs`."""
        return self._add("Le", lhs, rhs, broadcast_dimensions)

    def Lt(self, lhs: Handle, rhs: Handle, broadcast_dimensions: Integers = ()) -> Handle:
        """Whether `lhs < rhs`."""
        return self._add("Lt", lhs, rhs, broadcast_dimensions)
