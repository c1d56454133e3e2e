name: reversal
command: [pymarian, train, --config, model.yml, --model, "${trial.dir}/model.npz", "${args_no_equals}"]
metric:
  name: cross_entropy
  goal: minimize
  regex: '\[valid\] .* ce-mean-words : (\S+)'
  step: Up.
parameters:
  learn-rate: {min: 0.0005, max: 0.01, distribution: log_uniform_values}
  dim-emb: {values: [16, 32]}
resources: {gpus: 0, cpus: 1}
run_cap: 8
seed: 1
