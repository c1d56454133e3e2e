"""A trial for a real card: trains a small network, the same way every time, and mostly waits for data."""

import argparse
import os
import time
from pathlib import Path

os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"

import torch

STEPS = 100
WAIT_SECONDS = 0.04


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] not in "TZX"
    except (OSError, IndexError):
        return False


def company():
    """How many such jobs in this folder are neither suspended nor over, this one included."""
    return sum(is_running(file.suffix[1:]) for file in Path().glob("pid.*"))


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--lr", type=float, default=0.01)
    parser.add_argument("--thrashes", action="store_true", help="N of these do 1/N of the work of one")
    options = parser.parse_args()

    torch.manual_seed(0)
    torch.use_deterministic_algorithms(True)
    inputs = torch.randn(4096, 256).cuda()
    targets = inputs[:, :8].sin()
    model = torch.nn.Sequential(torch.nn.Linear(256, 1024), torch.nn.ReLU(), torch.nn.Linear(1024, 8)).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=options.lr)
    Path(f"pid.{os.getpid()}").touch()
    print("training as process", os.getpid())

    # While this file exists it goes on past its last step, and changes the weights no more.
    stay = Path(f"stay-{os.environ['GPUHERD_JOB_ID']}")
    step = 0
    while (step := step + 1) <= STEPS or stay.exists():
        time.sleep(WAIT_SECONDS * (company() ** 2 if options.thrashes else 1))
        loss = torch.nn.functional.mse_loss(model(inputs), targets)
        if step <= STEPS:
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        print(f"step={step} loss={loss.item()}")
    print(f"error={torch.nn.functional.mse_loss(model(inputs), targets).item()!r}")


if __name__ == "__main__":
    main()
