simulator: coalescent
n_simulations: 120
options:
  samples: [A]
  markers: {type: snp, bases: 2e4, mutation_rate: 1e-6}
  statistics: [snp]
  data: {file: a.vcf, population_map: map.txt, unlinked: true}
  populations: {A: N}
priors: {N: {uniform: [100, 200]}}
models: {constant: , growth: {options: {events: [{time: 20, resize: A, size: 10}]}}}
fit: {n_trees: 10, axes: none}
