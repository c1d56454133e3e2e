experimentName: digits
searchSpaceFile: search_space.json
trialCommand: python3 train_digits.py
trialGpuNumber: 0
trialConcurrency: 2
maxTrialNumber: 15
tuner:
  name: TPE
  classArgs:
    optimize_mode: maximize
    seed: 1
trainingService:
  platform: local
