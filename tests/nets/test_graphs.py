"""PyTorch, the exported graphs and the paper's equations agree, and only plain graphs are run."""

import numpy as np
import onnx
import pytest
import torch
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit

from emotrace.errors import InputError
from emotrace.nets.convolutional import Cnn
from emotrace.nets.peephole import Peephole
from emotrace.nets.recurrent import Lstm, Rnn
from emotrace.nets.runtime import opened

WINDOWS = np.random.default_rng(0).standard_normal((12, 4, 5)).astype(np.float32)
LENGTHS = np.array([12, 1, 7, 12])


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def numbers(network):
    return [parameter.detach().numpy().astype(np.float64) for parameter in network.parameters()]


def scrambled(network, sd):
    for parameter in network.parameters():
        if parameter.requires_grad:
            parameter.data.normal_(0, sd)
    return network


def test_the_lstm_follows_the_papers_equations():
    network = scrambled(Lstm(5, 50), 0.3)
    weights, peepholes, output, offset = numbers(network)
    (ho, hi, hf, hc), (xo, xi, xf, xc) = (
        np.split(weights[:, :50], 4),
        np.split(weights[:, 50:55], 4),
    )
    (co, ci, cf), (bo, bi, bf, bc) = map(np.diagflat, peepholes), np.split(weights[:, 55], 4)
    expected = []
    for window, length in enumerate(LENGTHS):
        h = c = np.zeros(50)
        for x in WINDOWS[:length, window]:
            i = expit(xi @ x + hi @ h + ci @ c + bi)
            f = expit(xf @ x + hf @ h + cf @ c + bf)
            c = f * c + i * np.tanh(xc @ x + hc @ h + bc)
            o = expit(xo @ x + ho @ h + co @ c + bo)
            h = o * np.tanh(c)
        expected.append((output @ h + offset).item())
    by_torch = network(torch.tensor(WINDOWS), torch.tensor(LENGTHS)).detach()
    by_onnx = opened(network.export(), "estimate")(WINDOWS, LENGTHS)[:, 0]
    np.testing.assert_allclose(by_torch, expected, atol=1e-5)
    np.testing.assert_allclose(by_onnx, expected, atol=1e-5)


def test_the_lstms_gradient_matches_finite_differences():
    network = scrambled(Lstm(5, 3), 0.7).double()
    windows = torch.tensor(WINDOWS[:6]).double().mT
    parameters = network.weights, network.peepholes
    assert torch.autograd.gradcheck(Peephole.apply, (windows, *parameters))


@pytest.mark.parametrize(
    ("activation", "f", "bias"), [("tanh", np.tanh, True), ("relu", lambda x: x.clip(0), False)]
)
def test_the_rnn_follows_the_papers_equations(activation, f, bias):
    network = scrambled(Rnn(5, 100, activation, "normal", bias), 0.1)
    inward, onward, *biases, output = numbers(network)
    assert bool(biases) == bias
    h, expected = np.zeros((4, 100)), []
    for x in WINDOWS:
        h = f(x @ inward.T + h @ onward.T + (biases[0] if bias else 0))
        expected.append(h @ output[0])
    by_torch = network(torch.tensor(WINDOWS), torch.tensor(LENGTHS)).detach()
    by_onnx = opened(network.export(), "estimate")(WINDOWS, LENGTHS)[:, 0]
    np.testing.assert_allclose(by_torch, expected, atol=1e-5)
    np.testing.assert_allclose(by_onnx, np.array(expected)[LENGTHS - 1, range(4)], atol=1e-5)


@pytest.mark.parametrize(("initialisation", "kurtosis"), [("normal", 3), ("uniform", 1.8)])
def test_the_rnn_starts_as_asked(initialisation, kurtosis):
    inward, onward, *biases, _ = numbers(Rnn(300, 100, "tanh", initialisation, True))
    for weights in (inward, onward):
        assert (weights**4).mean() / weights.var() ** 2 == pytest.approx(kurtosis, abs=0.15)
    assert not np.any(biases)


@pytest.mark.parametrize(
    ("size", "halves"), [(44, (slice(2), slice(2, 4))), (48, (slice(3), slice(2, 5)))]
)
def test_the_cnn_is_the_papers(size, halves):
    network = Cnn(size)
    w1, b1, w2, b2, w3, b3, hidden, hidden_bias, output, offset = numbers(network)
    shapes = [weights.shape for weights in (w1, w2, w3, hidden)]
    assert shapes == [(64, 1, 5, 5), (128, 64, 5, 5), (256, 128, 5, 5), (300, 1024)]

    def layer(maps, filters, bias):
        patches = sliding_window_view(maps, (5, 5), axis=(0, 1))
        return (np.tensordot(patches, filters, ([2, 3, 4], [1, 2, 3])) + bias).clip(0)

    def halved(maps):
        return maps.reshape(len(maps) // 2, 2, len(maps) // 2, 2, -1).max(axis=(1, 3))

    pictures = np.random.default_rng(0).standard_normal((2, size, size, 1)).astype(np.float32)
    maps = layer(halved(layer(halved(layer(pictures[1], w1, b1)), w2, b2)), w3, b3)
    quadrants = [maps[rows, columns].mean(axis=(0, 1)) for rows in halves for columns in halves]
    features = (hidden @ np.ravel(quadrants, "F") + hidden_bias).clip(0)
    graph, expected = network.export(), output @ features + offset
    np.testing.assert_allclose(opened(graph, "features")(pictures)[1], features, atol=1e-5)
    np.testing.assert_allclose(opened(graph, "estimate")(pictures)[1], expected, atol=1e-5)
    np.testing.assert_allclose(network(torch.tensor(pictures)).detach()[1], expected, atol=1e-5)


def _from_file(model):
    (tensor,) = (found for found in model.graph.initializer if found.name == "offset")
    onnx.external_data_helper.set_external_data(tensor, "numbers.bin")
    tensor.ClearField("raw_data")
    return tensor


def _constant_from_file(model):
    tensor = _from_file(model)
    model.graph.node.insert(0, onnx.helper.make_node("Constant", [], ["offset"], value=tensor))
    model.graph.initializer.remove(tensor)


def _other_domain(model):
    model.graph.node[0].domain = "com.microsoft"


def _stored_settings(model):
    model.metadata_props.add(key="ort_config", value="{}")


@pytest.mark.parametrize(
    "change", [_from_file, _constant_from_file, _other_domain, _stored_settings]
)
def test_a_graph_that_reaches_outside_is_refused(change, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "numbers.bin").write_bytes(bytes(4))
    model = onnx.load_from_string(Lstm(5, 4).export().tobytes())
    change(model)
    with pytest.raises(InputError, match="standard operators"):
        opened(np.frombuffer(model.SerializeToString(), np.uint8), "estimate")


def test_a_damaged_graph_or_a_wrong_input_is_a_message(capfd):
    graph = Lstm(5, 4).export()
    for damaged in (graph[:-40], graph[:0], np.frombuffer(b"\x38\x01", np.uint8)):
        with pytest.raises(InputError, match="Fit the model again"):
            opened(damaged, "estimate")
    with pytest.raises(InputError, match="does not fit its input"):
        opened(graph, "estimate")(WINDOWS[..., :3], LENGTHS)
    assert capfd.readouterr() == ("", "")
