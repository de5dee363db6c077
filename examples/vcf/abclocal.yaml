# Have two subspecies exchanged migrants since they split?
simulator: coalescent
n_simulations: 4000

options:
  data:
    file: genotypes.vcf
    population_map: populations.txt
    thin: 10000  # keep SNPs at least this many bases apart
  samples: [upland, coastal]  # as the map spells them
  markers:
    type: snp
    mutation_rate: 2e-8  # per base and generation
    bases: 1.2e6  # surveyed for SNPs: 4,000 loci of 300
  generation_time: 2  # years
  statistics: [snp, folded_sfs]
  populations: {upland: N_upland, coastal: N_coastal, ancestor: N_ancestor}
  events:
    - {time: t_split, split: [upland, coastal], from: ancestor}

priors:
  N_upland: {log_uniform: [1000, 50000]}  # individuals
  N_coastal: {log_uniform: [1000, 50000]}
  N_ancestor: {log_uniform: [1000, 50000]}
  t_split: {log_uniform: [1000, 200000]}  # generations ago
  m: {log_uniform: [1e-5, 3e-4]}  # share of migrants per generation

models:
  isolation: {}
  migration:
    options:
      migration:
        - {between: [upland, coastal], rate: m}
