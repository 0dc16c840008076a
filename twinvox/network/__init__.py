"""Pretrained ONNX networks: where they come from, what they take, and how they are run."""
