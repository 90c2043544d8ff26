"""Samples a hierarchical regression, with an intercept and a slope for each of 85 groups, by NumPyro's NUTS."""

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro.diagnostics import summary
from numpyro.infer import MCMC, NUTS
from numpyro.infer.util import potential_energy

GROUPS, OBSERVATIONS = 85, 2000


def model(group, x, y):
    mean = numpyro.sample("mean", dist.Normal(0, 5).expand([2]).to_event())
    spread = numpyro.sample("spread", dist.HalfNormal(1).expand([2]).to_event())
    noise = numpyro.sample("noise", dist.Exponential(1))
    with numpyro.plate("groups", GROUPS):
        offsets = numpyro.sample("offsets", dist.Normal().expand([2]).to_event())
    intercept, slope = (mean + spread * offsets).T
    with numpyro.plate("observations", len(y)):
        numpyro.sample("y", dist.StudentT(5, intercept[group] + slope[group] * x, noise), obs=y)


def main():
    rng = np.random.default_rng(0)
    group, x = rng.integers(0, GROUPS, OBSERVATIONS), rng.normal(size=OBSERVATIONS)
    intercept, slope = rng.normal([1.5, -0.7], [0.4, 0.25], (GROUPS, 2)).T
    data = group, x, intercept[group] + slope[group] * x + 0.7 * rng.standard_t(5, OBSERVATIONS)

    point = {"mean": rng.normal(size=2), "spread": rng.normal(size=2), "noise": 0.1}
    point["offsets"] = rng.normal(size=(GROUPS, 2))
    energy, gradient = jax.jit(jax.value_and_grad(lambda point: potential_energy(model, data, {}, point)))(point)

    mcmc = MCMC(NUTS(model), num_warmup=1000, num_samples=2000, progress_bar=False)
    mcmc.run(jax.random.key(0), *data)
    sites = summary(mcmc.get_samples(), group_by_chain=False).values()
    return {
        "energy": energy,
        "gradient": np.hstack([np.ravel(part) for part in gradient.values()]),
        "means": np.hstack([np.ravel(site["mean"]) for site in sites]),
        "errors": np.hstack([np.ravel(site["std"] / np.sqrt(site["n_eff"])) for site in sites]),
    }


if __name__ == "__main__":
    print("mean intercept: {:.3f}, mean slope: {:.3f}".format(*main()["means"][:2]))
