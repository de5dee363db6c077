import os


def simulate(parameters, rng):
    assert parameters["mu"] < 0.9 or "MENDED" in os.environ
    return {"x": rng.normal(parameters["mu"]), "mended": "MENDED" in os.environ}
