#!/bin/bash
# Submit the rounds of `focus`, from a folder that holds reference.h5, its config and obs.txt:
#
#     bash slurm-focus.sh 100 200000    # 100 shards a round, 200,000 simulations in all
#
# After a time limit or a failure, submit it again: finished rounds and rows are kept.
set -euo pipefail

n_shards=${1:?give the number of shards}
n_rounds=${ROUNDS:-3}
focus="abclocal focus obs.txt -n ${2:?give the number of simulations} --n-rounds $n_rounds"
mkdir -p logs

# Each step waits for the one before. The last runs even if shards failed, and lists them.
submit() {
    name=$1 after=$2 command=$3
    shift 3
    last=$(sbatch --parsable --time="${TIME:-4:00:00}" --kill-on-invalid-dep=yes \
        --cpus-per-task="${CPUS:-4}" --job-name="$name" --output="logs/$name.log" \
        --open-mode=append ${last:+--dependency="$after:$last"} --wrap="$command" "$@" |
        cut -d';' -f1)
}

last=
for round in $(seq "$n_rounds"); do
    submit "plan-$round" afterany "exec $focus --plan"
    submit "focus-$round" afterok "exec $focus --shard \$SLURM_ARRAY_TASK_ID/$n_shards" \
        --array="1-$n_shards" --requeue
done
submit answer afterany "$focus && abclocal fit focused.h5 && abclocal choose obs.txt"
echo "Submitted $n_rounds rounds; job $last writes results/."
