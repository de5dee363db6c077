"""sbi's NPE and three rounds of SNPE, with their defaults, on logistic growth curves.

Usage: sbi_posteriors.py FOLDER N_PRIOR N_MORE. It reads observed.npy and writes draws.npz.
"""

import os
import sys
import time

import numpy as np
import torch
from sbi.inference import NPE
from sbi.utils import BoxUniform

os.chdir(sys.argv[1])  # sbi writes its logs to the current folder
n_prior, n_more = map(int, sys.argv[2:])
torch.set_num_threads(1)
torch.manual_seed(1)
prior = BoxUniform(*torch.tensor([[50, 0.15, 0.5, 0.03], [5000, 1.2, 20, 0.15]]).log())


def simulate(logs):
    capacity, rate, start, noise = logs.T[..., None]
    decay = torch.exp(-rate.exp() * torch.linspace(1, 24, 12))
    curves = capacity - torch.log1p(torch.expm1(capacity - start) * decay)
    return curves + noise.exp() * torch.randn_like(curves)


def posterior_after(sizes, observed):
    inference, proposal = NPE(prior, show_progress_bars=False), prior
    for size in sizes:
        quiet = {} if proposal is prior else {"show_progress_bars": False}
        logs = proposal.sample((size,), **quiet)
        inference.append_simulations(logs, simulate(logs), proposal=proposal).train()
        proposal = inference.build_posterior().set_default_x(observed)
    return proposal


def draws(posterior, observed):
    return posterior.sample((4000,), observed, show_progress_bars=False).numpy()


observations = torch.tensor(np.load("observed.npy"), dtype=torch.float32)
start = time.process_time()
amortised = posterior_after([n_prior + n_more], observations[0])
found = {"NPE seconds": [time.process_time() - start] * len(observations)}
found |= {"NPE": [draws(amortised, x) for x in observations], "SNPE": [], "SNPE seconds": []}
for x in observations:
    start = time.process_time()
    found["SNPE"].append(draws(posterior_after([n_prior, n_more // 2, n_more // 2], x), x))
    found["SNPE seconds"].append(time.process_time() - start)
np.savez("draws.npz", **found)
