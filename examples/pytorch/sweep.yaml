name: stripes
command: [python3, train_stripes.py, "--out=${trial.dir}", "${args}"]
method: tpe
metric: {name: val_acc, goal: maximize}
parameters:
  lr: {min: 0.001, max: 0.05, distribution: log_uniform_values}
  channels: {values: [8, 16, 32]}
  batch_size: {values: [32, 64, 128]}
run_cap: 8
seed: 1
