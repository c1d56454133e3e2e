"""Acts like a training script on a simulated card: it holds memory, works, and prints made-up curves."""

import argparse
import math
import random
import sys

import hold
from tqdm import tqdm, trange

BATCHES = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lr", type=float, default=0.02)
    parser.add_argument("--width", type=int, default=64)
    parser.add_argument("--dropout", type=float, default=0.2)
    parser.add_argument("--epochs", type=int, default=20)
    parser.add_argument("--memory", type=hold.size)
    parser.add_argument("--load", type=float, default=0.25, help="the part of its time spent on the card")
    options = parser.parse_args()
    noise = random.Random(str(options))

    card = hold.Card()
    card.allocate(options.memory or hold.size("2G") + options.width * hold.size("32M"))
    print(f"\x1b[32mINFO\x1b[0m Training at width \x1b[1m{options.width}\x1b[0m on {card.uuid}")
    ceiling = 0.92 + options.width / 4000 - 0.04 * math.log10(options.lr / 0.02) ** 2 - options.dropout / 20
    for epoch in trange(1, options.epochs + 1, ncols=80, colour="green", file=sys.stdout):
        load = min(options.load * noise.uniform(0.9, 1.1) * (1 + 0.15 * math.sin(epoch / 2)), 1)
        for _ in range(BATCHES):
            card.work(0.1 * load)
            card.idle(0.1 * (1 - load))
        accuracy = ceiling * (1 - 0.7 * math.exp(-5 * epoch / options.epochs)) + noise.gauss(0, 0.004)
        loss = 0.1 - 2 * math.log(accuracy) + noise.gauss(0, 0.02)
        tqdm.write(f"\x1b[36mepoch {epoch}\x1b[0m loss={loss:.4f} val_acc={accuracy:.4f}")


if __name__ == "__main__":
    main()
