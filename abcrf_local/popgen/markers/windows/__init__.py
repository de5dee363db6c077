"""Windows of whole genomes, in which individuals keep their genotypes from site to site."""
