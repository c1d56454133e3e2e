"""Stands in for the training script of the resnest sample, on the stock `nni` and a simulated card.

Its memory grows with `batch_size`, and at 512 does not fit in 24 GiB. It trains for about as many seconds
as its argument says, and mostly waits for data: the card works for a tenth of that time.
"""

import math
import sys
import time

import hold
import nni

WEIGHTS = hold.size("1G")
PER_SAMPLE = hold.size("48M")
CARD_SHARE = 0.1


def main() -> None:
    parameters = nni.get_next_parameter()
    card = hold.Card()
    card.allocate(WEIGHTS + parameters["batch_size"] * PER_SAMPLE)

    best_rate = {"sgd": 3e-3, "adam": 3e-4}[parameters["optim_type"]]
    ceiling = 0.95 - 0.1 * abs(math.log10(parameters["lr"] / best_rate)) - parameters["batch_size"] / 20_000
    epoch_seconds = float(sys.argv[1]) / parameters["epochs"]
    for epoch in range(1, parameters["epochs"] + 1):
        time.sleep((1 - CARD_SHARE) * epoch_seconds)
        card.work(CARD_SHARE * epoch_seconds)
        accuracy = ceiling * (1 - math.exp(-epoch / 25))
        nni.report_intermediate_result(accuracy)
    nni.report_final_result(accuracy)


if __name__ == "__main__":
    main()
