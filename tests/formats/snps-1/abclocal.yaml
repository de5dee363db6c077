simulator: coalescent
options:
  samples: {A: 4, B: 4}
  markers: {type: snp}
  data: {file: genotypes.vcf, population_map: populations.txt}
  populations: {A: N, B: N}
  events: [{time: 500, split: B, from: A}]
priors: {N: {uniform: [100, 2000]}}
models: {one: {}, other: {}}
