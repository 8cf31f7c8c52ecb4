"""The recurrent networks of Brady et al. 2016, sections 4.1.2 and 5.

Both take (step, window, feature) rows and each window's length, and start from a state of 0.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from emotrace.nets.export import exported
from emotrace.nets.peephole import Peephole
from emotrace.signal import Array

_GRAPH = """
recurrent (float[steps, n, {width}] windows, int64[n] lengths) => (float[n, 1] estimate)
{{
    counts = Cast <to = 6> (lengths)
    states, last = {cell}
    state = Flatten <axis = 2> (last)
    estimate = Gemm <transB = 1> (state, output, offset)
}}
"""

_INITIALISERS: dict[str, Callable[[Tensor, float], Tensor]] = {
    "normal": lambda weights, bound: weights.normal_(0, bound / 3**0.5),  # the uniform's variance
    "uniform": lambda weights, bound: weights.uniform_(-bound, bound),
}


class Rnn(nn.Module):
    """`h = f(W_x x + W_h h + b)`, with the output `W_o h` at every step."""

    def __init__(
        self, width: int, units: int, activation: str, initialisation: str, bias: bool
    ) -> None:
        super().__init__()
        self.cell = nn.RNN(width, units, nonlinearity=activation, bias=bias)
        self.output = nn.Linear(units, 1, bias=False)
        for parameter in self.parameters():
            if parameter.ndim == 1:
                parameter.data.zero_()
            else:
                _INITIALISERS[initialisation](parameter.data, parameter.shape[1] ** -0.5)
        if bias:  # PyTorch's cell has two, and the paper's has one
            self.cell.get_parameter("bias_hh_l0").requires_grad_(False)

    def forward(self, windows: Tensor, lengths: Tensor) -> Tensor:
        return torch.squeeze(self.output(self.cell(windows)[0]), 2)

    def export(self) -> Array:
        """Return the graph, which gives the output at each window's last step."""
        (inward, onward, *biases), units = self.cell.parameters(), self.cell.hidden_size
        settings = f'hidden_size = {units}, activations = ["{self.cell.nonlinearity.title()}"]'
        cell = f"RNN <{settings}> (windows, inward, onward, bias, counts)"
        weights = {
            "inward": inward[None],
            "onward": onward[None],
            "bias": torch.cat([*biases] or [torch.zeros(2 * units)])[None],
            "output": self.output.weight,
            "offset": torch.zeros(1),
        }
        return exported(_GRAPH.format(width=self.cell.input_size, cell=cell), weights)


class Lstm(nn.Module):
    """One layer of cells with peepholes, and a linear output at each window's last step.

    The gates are in `Peephole`'s order. A peephole shows a gate its own cell alone, so its matrix
    is diagonal.
    """

    def __init__(self, width: int, units: int) -> None:
        super().__init__()
        self.weights = nn.Parameter(
            nn.functional.pad(0.1 * torch.randn(4 * units, units + width), (0, 1))
        )
        self.peepholes = nn.Parameter(0.1 * torch.randn(3, units, 1))
        self.output = nn.Linear(units, 1)

    def forward(self, windows: Tensor, lengths: Tensor) -> Tensor:
        states = Peephole.apply(windows.mT, self.weights, self.peepholes)  # type: ignore[no-untyped-call]
        last = states.gather(0, (lengths - 1).expand(1, *states.shape[1:]))[0]
        return torch.squeeze(self.output(last.T), 1)

    def export(self) -> Array:
        """Return the graph."""
        units = self.output.in_features
        inputs = 'windows, inward, onward, bias, counts, "", "", peepholes'
        # ONNX has the input gate before the output gate.
        ordered = self.weights.view(4, units, -1)[[1, 0, 2, 3]].flatten(0, 1)[None]
        weights = {
            "inward": ordered[..., units:-1],
            "onward": ordered[..., :units],
            "bias": nn.functional.pad(ordered[..., -1], (0, 4 * units)),
            "peepholes": self.peepholes[[1, 0, 2]].reshape(1, -1),
            "output": self.output.weight,
            "offset": self.output.bias,
        }
        cell = f"LSTM <hidden_size = {units}> ({inputs})"
        return exported(_GRAPH.format(width=weights["inward"].shape[2], cell=cell), weights)
