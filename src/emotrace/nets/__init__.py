"""Neural networks: PyTorch trains them, ONNX Runtime runs them."""
