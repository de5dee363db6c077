#!/bin/bash
# Check slurm.sh and slurm-focus.sh on a throwaway one-node Slurm that listens on 127.0.0.1 only.
# Needs root, abclocal on the PATH, and Debian's slurmctld, slurmd, slurm-client and munge.
# Its configuration, key and state live in a temporary folder; an installed Slurm is not touched.
set -euo pipefail

examples=$(cd "$(dirname "$0")/.." && pwd)
for program in abclocal munged mungekey slurmctld slurmd sbatch; do
    command -v "$program" >/dev/null || { echo "$program is not on the PATH" >&2; exit 2; }
done
[ "$(id -u)" = 0 ] || { echo "slurmd must be started by root" >&2; exit 2; }

work=$(mktemp -d)
chmod 755 "$work"
node=$(hostname -s)
daemons=()
export SLURM_CONF=$work/slurm.conf CPUS=1

clean_up() {
    status=$?
    if [ "$status" != 0 ]; then tail -n 20 "$work"/*.log "$work"/project/logs/* >&2 || true; fi
    if [ "${#daemons[@]}" != 0 ]; then
        timeout 10 scancel --user=root 2>/dev/null || true
        kill "${daemons[@]}" 2>/dev/null || true
        wait
    fi
    rm -rf "$work"
}
trap clean_up EXIT

wait_until() {
    for _ in $(seq 1200); do
        if "$@"; then return; fi
        sleep 0.25
    done
    echo "gave up waiting for: $*" >&2
    exit 1
}
node_is_idle() { [ "$(sinfo --noheader --format=%t 2>/dev/null)" = idle ]; }
queue_is_empty() { [ -z "$(squeue --noheader)" ]; }
shard_has_rows() { compgen -G "reference.shard-2-of-3.h5.unfinished/*.rows" >/dev/null; }

cat >"$SLURM_CONF" <<CONF
ClusterName=local
SlurmctldHost=$node(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=root
AuthInfo=socket=$work/munge.socket
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
NodeName=$node NodeAddr=127.0.0.1 CPUs=2
PartitionName=local Nodes=$node Default=YES State=UP
CONF
mkdir "$work/state" "$work/spool"
mungekey --create --keyfile="$work/munge.key"
munged --foreground --key-file="$work/munge.key" --socket="$work/munge.socket" \
    --pid-file="$work/munged.pid" --seed-file="$work/munged.seed" 2>"$work/munged.log" &
daemons+=($!)
wait_until test -S "$work/munge.socket"
slurmctld -D >"$work/slurmctld.log" 2>&1 &
daemons+=($!)
slurmd -D >"$work/slurmd.log" 2>&1 &
daemons+=($!)
wait_until node_is_idle

cp -r "$examples/plugin" "$work/project"
cd "$work/project"
rm -rf reference* fit.h5 results
cat >>models.py <<'PYTHON'

import time
summarize_at_once = summarize

def summarize(values):
    time.sleep(0.001)  # leaves time to cancel a shard
    return summarize_at_once(values)
PYTHON

echo "== Submit three shards, and cancel the second while it runs"
array=$(bash "$examples/cluster/slurm.sh" 3 | tee /dev/stderr | grep -oE '[0-9]+' | sed -n 1p)
wait_until shard_has_rows
scancel "${array}_2"
wait_until queue_is_empty
cat logs/merge.log
grep -q "for I in 2$" logs/merge.log

echo "== Submit that shard again"
bash "$examples/cluster/slurm.sh" 3 2
wait_until queue_is_empty
cat logs/simulate-2.log logs/merge.log logs/choose.log
grep -q "carrying on" logs/simulate-2.log
test -s results/report.html

echo "== Compare with one uninterrupted run"
abclocal simulate --quiet --out single.h5
abclocal export reference.h5 --quiet --out merged.csv >/dev/null
abclocal export single.h5 --quiet --out single.csv >/dev/null
cmp merged.csv single.csv
echo "The merged table equals it."

echo "== Focus in two rounds of two shards, and compare with one process"
ROUNDS=2 bash "$examples/cluster/slurm-focus.sh" 2 3000
wait_until queue_is_empty
cat logs/answer.log
abclocal focus obs.txt -n 3000 --n-rounds 2 --quiet --out alone.h5
abclocal fit alone.h5 --quiet --out alone-fit.h5
abclocal choose obs.txt --fit alone-fit.h5 --quiet --no-report --out alone
cmp results/posterior.tsv alone/posterior.tsv
echo "The answers are the same."
