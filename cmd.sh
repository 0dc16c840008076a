# shellcheck shell=bash
# Where jobs run. Steps launch them as Kaldi does: $train_cmd JOB=1:N log/name.JOB.log command...
# A relative name starts from this folder. --cmd overrides this for one experiment.

export train_cmd="utils/run.py"

# Slurm; also give --nj, the number of tasks:
# export train_cmd="utils/slurm.py --partition cpu --account speech --time 2:00:00 --mem 4G"

# Kaldi's run.pl, queue.pl and slurm.pl work too:
# export train_cmd="queue.pl --mem 4G"
