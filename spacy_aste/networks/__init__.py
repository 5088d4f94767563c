"""An encoder and a head together: in torch, to train, or in ONNX Runtime, to run fast."""
