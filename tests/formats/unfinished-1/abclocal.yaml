simulator: model.py:simulate
n_simulations: 30
priors: {mu: {uniform: [0, 1]}}
models: {a: }
