"""Dropout that is cheap on a CPU, where drawing a number for each unit takes a tenth of a step."""

import torch
from torch import Tensor, nn


class ByteDropout(nn.Dropout):
    """Gets eight units' masks from one draw. The rate is rounded to a multiple of 1/128."""

    def forward(self, input: Tensor) -> Tensor:
        cut = round(self.p * 128)
        if not self.training or input.device.type != "cpu" or not 0 < cut < 128:
            return super().forward(input)
        draws = torch.empty(input.numel() // 8 + 1, dtype=torch.int64).random_()
        units = draws.view(torch.uint8)[: input.numel()].view(input.shape) & 127
        return input * (units >= cut).to(input.dtype).mul_(128 / (128 - cut))


def use_byte_dropout(network: nn.Module) -> None:
    for parent in list(network.modules()):
        for name, child in parent.named_children():
            if type(child) is nn.Dropout:
                setattr(parent, name, ByteDropout(child.p).train(child.training))
