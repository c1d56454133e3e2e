"""An NNI trial that needs 13 to 21 GiB of a simulated card. Given a file, it stays until that exists."""

import math
import os
import sys

import hold
import nni

parameters = nni.get_next_parameter()
print("nni", nni.__version__, "with", parameters)
card = hold.Card()
card.allocate(hold.size("13G") + parameters["batch_size"] * hold.size("16M"))
while not all(map(os.path.exists, sys.argv[1:])):
    card.idle(0.02)

best_rate = {"sgd": 3e-3, "adam": 3e-4}[parameters["optim_type"]]
ceiling = 0.95 - 0.1 * abs(math.log10(parameters["lr"] / best_rate)) - parameters["batch_size"] / 20_000
for epoch in range(10, parameters["epochs"] + 1, 20):
    card.work(0.01)
    accuracy = ceiling * (1 - math.exp(-epoch / 25))
    nni.report_intermediate_result(accuracy)
nni.report_final_result(accuracy)
