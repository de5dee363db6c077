"""python abcranger.py TABLE.csv OBSERVED.csv CORES. Prints the out-of-bag error last."""

import sys

import numpy as np
import pandas as pd
import pyabcranger

table, observed = pd.read_csv(sys.argv[1]), pd.read_csv(sys.argv[2])
statistics = np.array(table[observed.columns], float, order="C")
parameters = np.zeros((len(table), 1))  # both arrays are borrowed, so they keep a name
counts = table["model"].value_counts().sort_index().tolist()
reference = pyabcranger.reftable(
    len(table), counts, [1] * len(counts), ["unused"], list(observed.columns),
    statistics, parameters, table["model"].astype(float).tolist(),
)  # fmt: skip
options = f"--ntree 500 --nref {len(table)} --threads {sys.argv[3]}"
result = pyabcranger.modelchoice(reference, observed.iloc[0].tolist(), options, True)
confusion = np.array(result.confusion_matrix)
print(1 - np.trace(confusion) / confusion.sum())
