"""The peers of the kernels in `unseen/`, written as those of the suite are."""

from typing import Any

import jax
import torch
from numpy import s_
from peers import Inductor, Jax, Torch, peer


@peer("dX dT")
def softmax_backward(b: Any, scale: Any, **_: Any) -> Any:
    def run(X: Any, Y: Any, dY: Any, dX: Any, dT: Any) -> Any:
        gradient = Y * (dY - (Y * dY).sum(1)[:, None])
        return [scale * gradient, dT + (gradient * X).sum()]

    return b.fused(run)


@peer("d")
def divergence(b: Any, **_: Any) -> Any:
    def run(P: Any, Q: Any, d: Any) -> Any:
        p, q = b.xp.exp(4 * P), b.xp.exp(4 * Q)
        of_p, of_q = p.sum(1)[:, None], q.sum(1)[:, None]
        return [(p / of_p * (4 * (P - Q) + b.xp.log(of_q / of_p))).sum(1)]

    return b.fused(run)


@peer("weight R total")
def mixture_step(b: Any, m: Any, **_: Any) -> Any:
    def run(L: Any, weight: Any, R: Any, total: Any) -> Any:
        shares = weight * L / (weight * L).sum(1)[:, None]
        return [shares.sum(0) / m, shares, shares.sum(0)]

    return b.fused(run)


@peer("u next", [Inductor, Jax])
def soliton_1d(b: Any, steps: Any, **_: Any) -> Any:
    def step(u: Any, new: Any) -> Any:
        here, slope = u[2:-2], u[3:-1] - u[1:-3]
        inner = here - 0.05 * here * slope - 0.02 * (u[4:] - u[:-4] - 2 * slope) + 0.2 * (u[3:-1] + u[1:-3] - 2 * here)
        return b.put(u, s_[2:-2], inner), b.put(new, s_[2:-2], inner)

    return b.repeat(steps, step)


@peer("c mu", [Inductor, Jax])
def phase_field(b: Any, steps: Any, **_: Any) -> Any:
    def laplacian(f: Any) -> Any:
        return f[:-2, 1:-1] + f[2:, 1:-1] + f[1:-1, :-2] + f[1:-1, 2:] - 4 * f[1:-1, 1:-1]

    def step(c: Any, mu: Any) -> Any:
        inner = c[1:-1, 1:-1]
        potential = inner * (inner * inner - 1) - 0.5 * laplacian(c)
        return b.put(c, s_[2:-2, 2:-2], c[2:-2, 2:-2] + 0.01 * laplacian(potential)), b.put(
            mu, s_[1:-1, 1:-1], potential
        )

    return b.repeat(steps, step)


@peer("a b speed", [Inductor, Jax])
def advection_3d(b: Any, /, steps: Any, **_: Any) -> Any:
    inner = s_[1:, 1:, 1:]

    def sweep(f: Any, target: Any, speed: Any) -> Any:
        inflow = f[:-1, 1:, 1:] + f[1:, :-1, 1:] + f[1:, 1:, :-1] - 3 * f[inner]
        return b.put(target, inner, f[inner] + 0.1 * speed[inner] * inflow)

    def step(first: Any, second: Any, speed: Any) -> Any:
        second = sweep(first, second, speed)
        return sweep(second, first, speed), second, speed

    return b.repeat(steps, step)


@peer("D", [Jax])  # torch.compile would take a call for each diagonal.
def frechet(b: Any, m: Any, n: Any, **_: Any) -> Any:
    xp = b.xp

    def run(P: Any, Q: Any, D: Any) -> Any:
        i = xp.arange(m)

        def diagonal(before: Any, k: Any) -> Any:
            (second_last, last), j = before, xp.clip(k - i, 0, n - 1)
            nearest = xp.minimum(xp.roll(xp.minimum(second_last, last), 1), last)
            new = xp.maximum(xp.sqrt(((P - Q[j]) ** 2).sum(1)), nearest)
            new = xp.where(i == 0, D[0, j], xp.where(j == 0, D[:, 0], new))
            return (last, new), new

        _, diagonals = jax.lax.scan(diagonal, (D[:, 0], D[:, 0]), xp.arange(m + n - 1))
        return [diagonals[i[:, None] + xp.arange(n), i[:, None]]]

    return b.fused(run)


@peer("x", [Jax, Torch])
def transposed_solve(b: Any, **_: Any) -> Any:
    if b.name == "jax":
        return b.fused(lambda U, x: [jax.scipy.linalg.solve_triangular(U, x, trans="T")])
    return lambda U, x: [torch.linalg.solve_triangular(U.T, x[:, None], upper=False)[:, 0]]
