"""Gradients and optimiser steps for a torch network, driven by spaCy's optimiser settings."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from thinc.api import Optimizer

from ..encoders.transformer import TransformerEncoder
from ..heads.base import Gold, Passage
from .dropout import use_byte_dropout
from .torch_network import TorchNetwork


@dataclass(frozen=True)
class TrainerSettings:
    encoder_rate: float  # the encoder's learning rate, as a share of the head's
    adversarial: float  # size of the hostile shift of the embeddings (FGM); 0 is off
    train_embeddings: bool  # a transformer's piece embeddings; worth it with much data
    bfloat16: bool  # where the hardware has it


class Trainer:
    def __init__(self, network: TorchNetwork, settings: TrainerSettings) -> None:
        self.network = network
        self.settings = settings
        use_byte_dropout(network)
        if isinstance(network.encoder, TransformerEncoder):
            embeddings = network.encoder.transformer.get_input_embeddings()
            embeddings.requires_grad_(settings.train_embeddings)
        encoder = [p for p in network.encoder.parameters() if p.requires_grad]
        groups = [
            {"params": list(network.head.parameters()), "share": 1.0},
            {"params": encoder, "share": settings.encoder_rate},
        ]
        self.adam = torch.optim.AdamW([group for group in groups if group["params"]], fused=True)

    def learn(self, batch: Sequence[Passage], gold: Gold) -> float:
        """Add the batch's gradient, and return its loss for each sentence."""
        network, encoder = self.network, self.network.encoder
        network.train()
        try:
            # One autocast region, so that both passes share the bfloat16 copies of the weights.
            with network.precision(self.settings.bfloat16):
                loss = self._backward(batch, gold)
                if self.settings.adversarial and isinstance(encoder, TransformerEncoder):
                    self._backward_shifted(encoder, batch, gold)
        finally:
            network.eval()
            if isinstance(encoder, TransformerEncoder):
                encoder.embedded, encoder.shifts = [], []
        return loss

    def _backward(self, batch: Sequence[Passage], gold: Gold) -> float:
        loss = self.network.head.loss(self.network.encoder, batch, gold) / len(batch)
        with self.network.precision(False):
            loss.backward()
        return loss.item()

    def _backward_shifted(
        self,
        encoder: TransformerEncoder,
        batch: Sequence[Passage],
        gold: Gold,
    ) -> None:
        """Learn again, with each sentence's embeddings moved the way that hurts most."""
        for embedded in encoder.embedded:
            slope = torch.zeros_like(embedded) if embedded.grad is None else embedded.grad
            norm = slope.norm(dim=(1, 2), keepdim=True).clamp(min=1e-12)
            encoder.shifts.append(self.settings.adversarial * slope / norm)
        self._backward(batch, gold)

    def step(self, optimizer: Optimizer) -> None:
        """One fused AdamW step, with the rate, betas, decay and clipping that `optimizer` has."""
        for group in self.adam.param_groups:
            group["lr"] = optimizer.learn_rate * group["share"]
            group["betas"] = (optimizer.b1, optimizer.b2)
            group["eps"] = optimizer.eps
            group["weight_decay"] = optimizer.L2
        gradients = [p.grad for p in self.network.parameters() if p.grad is not None]
        if optimizer.grad_clip and gradients:
            # The fused step divides by `grad_scale`, which saves a pass over the gradients.
            norm = torch.nn.utils.get_total_norm(gradients)
            self.adam.grad_scale = (norm / optimizer.grad_clip).clamp(min=1.0)  # type: ignore[attr-defined]
        self.adam.step()
        self.adam.zero_grad(set_to_none=False)  # new buffers would cost page faults
        self.network.encoder.finish_update(optimizer)
