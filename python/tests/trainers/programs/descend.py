"""Gradient descent in two JAX processes. Tracing the step is slow: it lasts until stdin closes."""

import sys

import jax
import jax.numpy as jnp
from jax.experimental.multihost_utils import process_allgather

jax.distributed.initialize(sys.argv[1], 2, int(sys.argv[2]), coordinator_bind_address=sys.argv[1])


@jax.jit
def step(weight):
    sys.stdin.read()  # tracing
    return weight - 0.1 * jax.grad(lambda it: jnp.sum(it**2))(weight)


weight = jnp.ones(2)
for _ in range(5):
    weight = process_allgather(step(weight)).mean(0)
