"""The Numba coalescent, one genealogy at a time.

Lineages within a population are exchangeable, so no tree is built. A backward pass follows only
how many lineages each population holds, and writes down a trace: what happened, and the branch
length in between. A forward pass replays the trace on an array of alleles per population,
choosing at random which lineage each record concerns, and mutates them on the way. For a SNP it
needs only the number of derived alleles in each population. Only linked loci and DNA have it build
the tree.

Each sample is a population of its own, numbered after the real ones, whose lineages move out when
it is taken. The forward pass therefore ends with the sampled alleles in the last rows.
"""
