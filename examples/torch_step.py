"""Makes an eddy function a differentiable step of a PyTorch model.

A layer iterates until its state settles, so each row of a batch takes its own number of trips.
eddy runs the loops and their reverse, on the memory of the CPU tensors. It gives first derivatives.
"""

import numpy as np
import torch

import eddy


def settle(weights, drive):
    """Iterate to the fixed point of `state = tanh(weights @ state + drive)`."""
    weights = weights / (1 + np.linalg.norm(weights))  # a contraction, so there is one
    state = np.zeros_like(drive)
    for _ in range(1000):
        state, before = np.tanh(weights @ state + drive), state
        if np.abs(state - before).max() < 10 * np.finfo(state.dtype).eps:
            break
    return state


settle_rows = eddy.vmap(settle, in_axes=(None, 0))


@eddy.jit
def pullback(weights, drives, cotangent):
    return eddy.vjp(settle_rows, weights, drives)[1](cotangent)


def arrays(*tensors):
    return [tensor.detach().numpy() for tensor in tensors]


class Settle(torch.autograd.Function):
    @staticmethod
    def forward(context, weights, drives):
        context.save_for_backward(weights, drives)
        return torch.from_numpy(settle_rows(*arrays(weights, drives)))

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context, cotangent):
        gradients = pullback(*arrays(*context.saved_tensors, cotangent))
        return tuple(map(torch.from_numpy, gradients))


def train(steps):
    """Fit a sine, with one of PyTorch's layers on each side of eddy's. Return the losses."""
    torch.manual_seed(0)
    before, after = torch.nn.Linear(1, 8), torch.nn.Linear(8, 1)
    weights = torch.nn.Parameter(0.1 * torch.randn(8, 8))
    optimizer = torch.optim.Adam([weights, *before.parameters(), *after.parameters()], lr=0.03)
    x, losses = torch.linspace(-3, 3, 32)[:, None], []
    for _ in range(steps):
        loss = torch.mean((after(Settle.apply(weights, before(x))) - torch.sin(x)) ** 2)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


if __name__ == "__main__":
    first, *_, last = train(300)
    print(f"the loss fell from {first:.3f} to {last:.5f}")
