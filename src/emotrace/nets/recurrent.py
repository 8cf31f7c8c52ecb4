"""The recurrent networks of Brady et al. 2016, sections 4.1.2 and 5.

Both take (step, window, feature) rows and each window's length, and start from a state of 0.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from emotrace.nets.export import exported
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

    Gates are in ONNX's order: input, output, forget, candidate. A peephole shows a gate its own
    cell alone, so its matrix is diagonal.
    """

    def __init__(self, width: int, units: int) -> None:
        super().__init__()
        self.inward = nn.Parameter(0.1 * torch.randn(4 * units, width))
        self.onward = nn.Parameter(0.1 * torch.randn(4 * units, units))
        self.peepholes = nn.Parameter(0.1 * torch.randn(3, units))
        self.bias = nn.Parameter(torch.zeros(4 * units))
        self.output = nn.Linear(units, 1)

    def forward(self, windows: Tensor, lengths: Tensor) -> Tensor:
        to_input, to_output, to_forget = self.peepholes
        onward = self.onward.T
        state = cell = windows.new_zeros(len(lengths), len(onward))
        states = []
        for driven in nn.functional.linear(windows, self.inward, self.bias):
            admit, emit, keep, candidate = torch.addmm(driven, state, onward).chunk(4, dim=1)
            admitted = admit.addcmul(to_input, cell).sigmoid() * candidate.contiguous().tanh()
            cell = admitted.addcmul(keep.addcmul(to_forget, cell).sigmoid(), cell)
            state = emit.addcmul(to_output, cell).sigmoid() * cell.tanh()
            states.append(state)
        outputs = torch.squeeze(self.output(torch.stack(states)), 2)
        return outputs.gather(0, lengths[None] - 1)[0]

    def export(self) -> Array:
        """Return the graph."""
        inputs = 'windows, inward, onward, bias, counts, "", "", peepholes'
        cell = f"LSTM <hidden_size = {self.output.in_features}> ({inputs})"
        weights = {
            "inward": self.inward[None],
            "onward": self.onward[None],
            "bias": torch.cat([self.bias, torch.zeros_like(self.bias)])[None],
            "peepholes": self.peepholes.reshape(1, -1),
            "output": self.output.weight,
            "offset": self.output.bias,
        }
        return exported(_GRAPH.format(width=self.inward.shape[1], cell=cell), weights)
