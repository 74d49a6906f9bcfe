"""The Python client API of early XLA, under its own names: build a computation, compile it, run it.

from tensorlift import xla_client

c = xla_client.ComputationBuilder("sum")
c.Add(c.ConstantS32Scalar(1), c.ConstantS32Scalar(2))
assert c.Build().Compile().Execute() == 3
"""

from . import xla_data_pb2
from ._builder import ComputationBuilder, PaddingType
from ._computation import LocalBuffer, LocalComputation
from ._recorder import ComputationStats, CurrentSourceInfoMetadata, OpMetadata
from ._service import get_replica_count, initialize_replica_count, transfer_from_outfeed, transfer_to_infeed
from ._shapes import DTYPE_TO_XLA_ELEMENT_TYPE, XLA_ELEMENT_TYPE_TO_DTYPE, Shape, require_numpy_array_layout

__all__ = [
    "DTYPE_TO_XLA_ELEMENT_TYPE",
    "XLA_ELEMENT_TYPE_TO_DTYPE",
    "ComputationBuilder",
    "ComputationStats",
    "CurrentSourceInfoMetadata",
    "LocalBuffer",
    "LocalComputation",
    "OpMetadata",
    "PaddingType",
    "Shape",
    "get_replica_count",
    "initialize_replica_count",
    "require_numpy_array_layout",
    "transfer_from_outfeed",
    "transfer_to_infeed",
    "xla_data_pb2",
]
