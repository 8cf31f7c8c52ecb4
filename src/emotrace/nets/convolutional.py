"""The single-frame network of Brady et al. 2016, section 4.1.1."""

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, max_pool2d

from emotrace.nets.export import exported
from emotrace.signal import Array

_GRAPH = """
cnn (float[n, {size}, {size}, {colours}] pictures) => (float[n, 1] estimate, float[n, 300] features)
{{
    planes = Transpose <perm = [0, 3, 1, 2]> (pictures)
    filtered1 = Conv (planes, first_weight, first_bias)
    rectified1 = Relu (filtered1)
    pooled1 = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (rectified1)
    filtered2 = Conv (pooled1, second_weight, second_bias)
    rectified2 = Relu (filtered2)
    pooled2 = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (rectified2)
    filtered3 = Conv (pooled2, third_weight, third_bias)
    rectified3 = Relu (filtered3)
    quadrants = AveragePool <kernel_shape = [{side}, {side}], strides = [{hop}, {hop}]> (rectified3)
    flat = Flatten (quadrants)
    mixed = Gemm <transB = 1> (flat, hidden_weight, hidden_bias)
    features = Relu (mixed)
    estimate = Gemm <transB = 1> (features, output_weight, output_bias)
}}
"""


class Cnn(nn.Module):
    """Three unpadded 5x5 convolutions, max and quadrant pooling, 300 units and a linear output."""

    def __init__(self, size: int, colours: int = 1) -> None:
        super().__init__()
        self.first, self.second = nn.Conv2d(colours, 64, 5), nn.Conv2d(64, 128, 5)
        self.third = nn.Conv2d(128, 256, 5)
        self.hidden, self.output = nn.Linear(4 * 256, 300), nn.Linear(300, 1)
        for layer in (self.first, self.second, self.third):
            layer.weight.data = layer.weight.data.to(memory_format=torch.channels_last)
        last = ((size - 4) // 2 - 4) // 2 - 4
        # On a map of odd size, the quadrants share the middle row and column.
        self._size, self._side, self._hop = size, (last + 1) // 2, last // 2

    def features(self, pictures: Tensor) -> Tensor:
        """Return the 300 hidden units for (frame, height, width, colour) pictures."""
        # Pooling before the rectifier gives the same numbers for a quarter of its work.
        maps = max_pool2d(self.first(pictures.permute(0, 3, 1, 2)), 2).relu()
        maps = max_pool2d(self.second(maps), 2).relu()
        quadrants = avg_pool2d(self.third(maps).relu(), self._side, self._hop)
        return torch.relu(self.hidden(quadrants.flatten(1)))

    def forward(self, pictures: Tensor) -> Tensor:
        return torch.squeeze(self.output(self.features(pictures)), 1)

    def export(self) -> Array:
        """Return the graph, which gives the estimate and the hidden units."""
        colours = self.first.in_channels
        graph = _GRAPH.format(size=self._size, colours=colours, side=self._side, hop=self._hop)
        return exported(graph, {n.replace(".", "_"): w for n, w in self.named_parameters()})
