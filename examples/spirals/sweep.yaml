name: spirals
command: [python3, train_spirals.py, "${args}"]
method: tpe
metric: {name: val_acc, goal: maximize}
parameters:
  lr: {min: 0.001, max: 1.0, distribution: log_uniform_values}
  hidden: {values: [4, 8, 16, 32]}
  init_scale: {min: 0.1, max: 3.0, distribution: log_uniform_values}
run_cap: 16
seed: 1
