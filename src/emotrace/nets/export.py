"""Graphs for ONNX Runtime.

They are written in ONNX's text syntax, as PyTorch's exporter takes seconds, needs more packages
and would unroll a recurrence.
"""

from collections.abc import Mapping

import numpy as np
from onnx import numpy_helper, parser
from torch import Tensor

from emotrace.signal import Array


def exported(graph: str, weights: Mapping[str, Tensor]) -> Array:
    """Return the bytes of a graph that uses the weights by name."""
    model = parser.parse_model('<ir_version: 8, opset_import: ["" : 17]>' + graph)
    for name, tensor in weights.items():
        model.graph.initializer.append(numpy_helper.from_array(tensor.numpy(force=True), name))
    return np.frombuffer(model.SerializeToString(), np.uint8)
