"""Gives SciPy's optimizers exact derivatives of a function that iterates until it converges.

It finds a planet's orbit from the velocities of its star. `least_squares` takes a Jacobian, and
Newton-CG takes a gradient and products with the Hessian, which is never formed.
"""

import numpy as np
from scipy.optimize import least_squares, minimize

import eddy

TRUE_ORBIT = np.array([3.0, 0.5, 1.0, 2.0, 0.7])
GUESS = np.array([2.5, 0.4, 0.98, 1.9, 0.5])


def eccentric_anomaly(mean_anomaly, eccentricity):
    """Solve Kepler's equation by Newton's method."""
    anomaly = mean_anomaly + eccentricity * np.sin(mean_anomaly)
    while True:
        error = anomaly - eccentricity * np.sin(anomaly) - mean_anomaly
        anomaly = anomaly - error / (1 - eccentricity * np.cos(anomaly))
        # Leaving after the step lets the derivatives converge too. A NaN leaves as well.
        if not abs(error) > 1e-10:
            return anomaly


def velocities(orbit, times):
    amplitude, e, frequency, closest_time, angle = orbit
    anomaly = np.array([eccentric_anomaly(frequency * (t - closest_time), e) for t in times])
    true_anomaly = np.arctan2(np.sqrt(1 - e**2) * np.sin(anomaly), np.cos(anomaly) - e)
    return amplitude * (np.cos(true_anomaly + angle) + e * np.cos(angle))


@eddy.jit
def residuals(orbit, times, measured):
    return velocities(orbit, times) - measured


def cost(orbit, times, measured):
    return np.sum(residuals(orbit, times, measured) ** 2) / 2


@eddy.jit
def hessian_times(orbit, direction, times, measured):
    """Forward mode over reverse: how the gradient changes along a direction."""
    return eddy.jvp(lambda at: eddy.grad(cost)(at, times, measured), (orbit,), (direction,))[1]


def by_least_squares(data):
    return least_squares(residuals, GUESS, jac=eddy.jacobian(residuals), args=data)


def by_newton_cg(data):
    both = eddy.value_and_grad(cost)
    return minimize(
        both, GUESS, args=data, method="Newton-CG", jac=True, hessp=hessian_times, tol=1e-9
    )


def observations():
    rng = np.random.default_rng(0)
    times = np.sort(rng.uniform(0, 20, 60))
    return times, velocities(TRUE_ORBIT, times) + rng.normal(0, 0.05, len(times))


def main():
    print(f"{'true':16} {TRUE_ORBIT}")
    for fit in (by_least_squares, by_newton_cg):
        found = fit(observations())
        print(f"{fit.__name__:16} {found.x.round(4)} after {found.nfev} evaluations")


if __name__ == "__main__":
    main()
