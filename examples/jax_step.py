"""Makes an eddy function a differentiable step of a JAX program.

`jax.grad` cannot reverse a `while` loop. Here eddy runs the loop and its reverse, and JAX sees a
callback with a rule of its own. That works under `jax.jit` and `jax.vmap`, for first derivatives in
reverse mode.
"""

import jax
import jax.numpy as jnp
import numpy as np

import eddy

STEP, DRAG, GRAVITY = 0.01, 0.02, np.array([0, -9.81])


@eddy.jit
def flight(launch):
    """Throw a ball at a speed and an angle, with drag. Return how far and how long it flies."""
    speed, angle = launch
    place, velocity = np.zeros(2), speed * np.array([np.cos(angle), np.sin(angle)])
    time = 0.0
    while True:
        velocity = velocity + STEP * (GRAVITY - DRAG * np.linalg.norm(velocity) * velocity)
        if not place[1] + STEP * velocity[1] > 0:
            # The count of steps has no derivative. The last, partial one gives the time its slope.
            rest = -place[1] / velocity[1]
            return np.array([place[0] + rest * velocity[0], time + rest], launch.dtype)
        place, time = place + STEP * velocity, time + STEP


@eddy.jit
def pullback(launch, cotangent):
    return eddy.vjp(flight, launch)[1](cotangent)[0]


def on_host(function, result_type, *arrays):
    """JAX has to know the result's shape and dtype, and hands the callback arrays of its own."""
    return jax.pure_callback(
        lambda *given: function(*map(np.asarray, given)),
        result_type,
        *arrays,
        vmap_method="sequential",
    )


@jax.custom_vjp
def jax_flight(launch):
    return on_host(flight, jax.ShapeDtypeStruct((2,), launch.dtype), launch)


def forward(launch):
    return jax_flight(launch), launch


def backward(launch, cotangent):
    return (on_host(pullback, jax.ShapeDtypeStruct(launch.shape, launch.dtype), launch, cotangent),)


jax_flight.defvjp(forward, backward)


def miss(launch, target):
    return jnp.sum(jnp.log(jax_flight(launch) / target) ** 2)


@jax.jit
def aim(target):
    """Find the launch that gives a distance and a time, by gradient descent."""

    def descend(_, launch):
        return launch - jnp.array([40.0, 0.2]) * jax.grad(miss)(launch, target)

    return jax.lax.fori_loop(0, 60, descend, jnp.array([15.0, 0.7]))


def main():
    targets = jnp.array([[20.0, 2.0], [25.0, 2.5]])
    for target, launch in zip(targets, jax.vmap(aim)(targets), strict=True):
        print(f"for {target}, launch at {launch}: it gives {jax_flight(launch)}")


if __name__ == "__main__":
    main()
