#!/bin/bash
# Submit a whole analysis from a folder that holds abclocal.yaml and obs.txt:
#
#     bash slurm.sh 100        # 100 shards, then merge, fit and choose
#     bash slurm.sh 100 7,31   # only the shards that `merge` asked for, then the rest
#
# Shards keep their finished rows, so submitting again after a time limit loses nothing.
# Choose the partition and account with SBATCH_PARTITION and SBATCH_ACCOUNT.
set -euo pipefail

n_shards=${1:?give the number of shards}
indices=${2:-1-$n_shards}
cpus=${CPUS:-4}
mkdir -p logs

submit() {
    sbatch --parsable --time="${TIME:-4:00:00}" --kill-on-invalid-dep=yes "$@" | cut -d';' -f1
}

shards=$(submit --job-name=simulate --array="$indices" --cpus-per-task="$cpus" --requeue \
    --output=logs/simulate-%a.log --open-mode=append \
    --wrap="exec abclocal simulate --shard \$SLURM_ARRAY_TASK_ID/$n_shards")

# "afterany", so that merge runs even if shards failed, and lists those to rerun.
merge=$(submit --job-name=merge --dependency="afterany:$shards" --output=logs/merge.log \
    --wrap="exec abclocal merge reference.shard-*-of-$n_shards.h5")

fit=$(submit --job-name=fit --dependency="afterok:$merge" --cpus-per-task="$cpus" \
    --output=logs/fit.log --wrap="exec abclocal fit")

choose=$(submit --job-name=choose --dependency="afterok:$fit" --cpus-per-task="$cpus" \
    --output=logs/choose.log --wrap="exec abclocal choose obs.txt")

echo "Submitted simulate ($shards), merge ($merge), fit ($fit) and choose ($choose)."
