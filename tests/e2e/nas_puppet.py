"""Starts an experiment as NNI's NAS does, with stock NNI's own channel, and lets a test be the strategy.

Each line of input is `["send", CODE, CONTENT]`, `["receive"]`, `["connect"]`, `["status"]` or `["stop"]`,
and gets one line of JSON on the descriptor that is named first.
"""

import json
import os
import signal
import sys

import nni
from nni.experiment import Experiment, RunMode
from nni.runtime.tuner_command_channel import CommandType, TunerCommandChannel

PORT = 8081
URL = f"ws://localhost:{PORT}/tuner"
CODES = {os.fsdecode(kind.value): kind for kind in CommandType}

experiment = Experiment("local")
experiment.config.search_space = {}
experiment.config.tuner.name = "Random"  # Only NAS's own config class may leave it out.
experiment.config.trial_command = "sh trial-$NNI_TRIAL_SEQ_ID.sh"
experiment.config.trial_concurrency = 1
experiment.config.training_service.use_active_gpu = True
for name, value in json.loads(sys.argv[2]).items():
    setattr(experiment.config, name, value)
if hasattr(experiment, "_start_nni_manager"):
    experiment._start_nni_manager(PORT, False, RunMode.Background, URL)
else:
    experiment._start_impl(PORT, False, RunMode.Background, URL)

channel = None
with open(int(sys.argv[1]), "w") as replies:
    for line in sys.stdin:
        signal.alarm(60)
        action, *arguments = json.loads(line)
        reply = None
        if action == "send":
            channel._send(CODES[arguments[0]], arguments[1])
        elif action == "receive":
            kind, content = channel._receive()
            reply = [os.fsdecode(kind.value), nni.load(content or "null")]
        elif action == "connect":
            if channel:
                channel.disconnect()
            channel = TunerCommandChannel(URL)
            channel.connect()
        elif action == "status":
            reply = experiment.get_status()
        elif action == "stop":
            experiment._stop_nni_manager() if hasattr(experiment, "_stop_nni_manager") else experiment.stop()
        print(json.dumps(reply), file=replies, flush=True)
        signal.alarm(0)
