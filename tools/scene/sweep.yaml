name: resnet
command: [python3, train.py, "${args}"]
method: tpe
metric: {name: val_acc, goal: maximize}
early_terminate: asha
parameters:
  lr: {min: 0.0005, max: 0.5, distribution: log_uniform_values}
  width: {values: [32, 64, 128]}
  dropout: {min: 0.0, max: 0.5, q: 0.05, distribution: q_uniform}
resources: {vram: 7G, gpu_ids: "1,2"}
run_cap: 120
seed: 1
