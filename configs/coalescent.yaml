# Where did a third population come from: the first, the second, or both?
# The question is that of Pudlo et al. 2016.
simulator: coalescent
n_simulations: 6000
seed: 1

options:
  samples: {pop1: 25, pop2: 25, pop3: 25}  # diploid individuals
  markers: {type: snp, count: 1000}
  # With your own data, remove `count`, and write:
  # samples: [pop1, pop2, pop3]
  # data: {file: genotypes.vcf.gz, population_map: populations.txt}
  populations: {pop1: N1, pop2: N2, pop3: N3, ancestor: N4}

priors:  # sizes in individuals, times in generations before the present
  N1: {uniform: [100, 30000]}
  N2: {uniform: [100, 30000]}
  N3: {uniform: [100, 30000]}
  N4: {uniform: [100, 30000]}
  ta: {uniform: [10, 30000]}
  ts: {uniform: [10, 30000]}
  r: {uniform: [0.05, 0.95]}
conditions: [ta < ts]

models:
  from_pop1:
    options:
      events:
        - {time: ta, split: pop3, from: pop1}
        - {time: ts, split: [pop1, pop2], from: ancestor}
  from_pop2:
    options:
      events:
        - {time: ta, split: pop3, from: pop2}
        - {time: ts, split: [pop1, pop2], from: ancestor}
  admixed:
    options:
      events:
        - {time: ta, admixture: pop3, from: [pop1, pop2], rate: r}  # r from pop1
        - {time: ts, split: [pop1, pop2], from: ancestor}
