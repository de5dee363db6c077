#!/bin/bash
# Run a whole analysis with GNU parallel, from a folder that holds abclocal.yaml and obs.txt:
#
#     bash gnu-parallel.sh 16
#     bash gnu-parallel.sh 64 --sshloginfile nodes.txt --workdir .    # on a shared file system
#
# After an interruption, run it again: finished shards return at once, the others carry on.
set -euo pipefail

n_shards=${1:?give the number of shards}
shift

seq "$n_shards" | parallel "$@" abclocal simulate --jobs 1 --quiet --shard "{}/$n_shards"
abclocal merge reference.shard-*-of-"$n_shards".h5
abclocal fit
abclocal choose obs.txt
