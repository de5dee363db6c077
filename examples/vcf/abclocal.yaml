# Have two subspecies exchanged migrants since they split?
# `python make_data.py` writes example data under the two names below.
simulator: coalescent
n_simulations: 4000
seed: 1

options:
  data:
    file: genotypes.vcf
    population_map: populations.txt
    thin: 10000  # keep SNPs at least this many bases apart
  samples: [nuttalli, pugetensis]  # their sizes and missing calls are copied from the data
  statistics: [snp, folded_sfs, folded_joint_sfs]
  projection: 10  # gene copies per sample in the spectra
  # SNPs alone do not tell absolute sizes, so one is fixed and sets the scale of the others.
  populations: {nuttalli: N_nuttalli, pugetensis: N_pugetensis, ancestor: 10000}
  events:
    - {time: t_split, split: [nuttalli, pugetensis], from: ancestor}

priors:
  N_nuttalli: {log_uniform: [1000, 50000]}
  N_pugetensis: {log_uniform: [1000, 50000]}
  t_split: {log_uniform: [1000, 50000]}
  m: {log_uniform: [2e-5, 3e-4]}

models:
  isolation: {}
  migration:
    options:
      migration:
        - {between: [nuttalli, pugetensis], rate: m}
