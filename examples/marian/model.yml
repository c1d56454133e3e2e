# Marian's own configuration: a tiny transformer, trained on the CPU.
type: transformer
train-sets: [data/train.src, data/train.trg]
valid-sets: [data/valid.src, data/valid.trg]
vocabs: [data/vocab.yml, data/vocab.yml]
enc-depth: 1
dec-depth: 1
transformer-heads: 2
transformer-dim-ffn: 64
mini-batch: 32
after: 250u
valid-freq: 50u
valid-metrics: [ce-mean-words]
workspace: 128
cpu-threads: 1
seed: 1
