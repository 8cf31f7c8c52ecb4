"""Graphs for ONNX Runtime.

They are written in ONNX's text syntax, as PyTorch's exporter takes seconds, needs more packages
and would unroll a recurrence.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from onnx import numpy_helper, parser

from emotrace.signal import Array

if TYPE_CHECKING:
    from torch import Tensor


def exported(graph: str, weights: Mapping[str, "Tensor | Array"]) -> Array:
    """Return the bytes of a graph that uses the weights by name."""
    model = parser.parse_model('<ir_version: 8, opset_import: ["" : 17]>' + graph)
    for name, tensor in weights.items():
        array = tensor if isinstance(tensor, np.ndarray) else tensor.numpy(force=True)
        model.graph.initializer.append(numpy_helper.from_array(array, name))
    return np.frombuffer(model.SerializeToString(), np.uint8)
