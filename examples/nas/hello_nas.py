"""Multi-trial architecture search with NNI 3.0, on generated images. It knows nothing of gpuherd.

Run it as `gpuherd nni -- python hello_nas.py`.
"""

import argparse
import json
import os

import nni
import torch
from nni.nas.evaluator import FunctionalEvaluator
from nni.nas.experiment import NasExperiment
from nni.nas.nn.pytorch import LayerChoice, ModelSpace, MutableDropout, MutableLinear
from nni.nas.strategy import Random
from torch import nn

SIDE, CHANNELS, DIRECTIONS = 12, 8, 4


class Space(ModelSpace):  # type: ignore[misc]
    """Eighteen small networks."""

    def __init__(self) -> None:
        super().__init__()
        hidden = nni.choice("hidden", [8, 16, 32])
        convolutions = {f"{size}x{size}": nn.Conv2d(1, CHANNELS, size, padding="same") for size in (1, 3, 5)}
        self.convolution = LayerChoice(convolutions, label="convolution")
        self.dropout = MutableDropout(nni.choice("dropout", [0.0, 0.25]))
        self.hidden = MutableLinear(CHANNELS, hidden)
        self.output = MutableLinear(hidden, DIRECTIONS)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        features = self.convolution(images).relu().mean(dim=(2, 3))
        return self.output(self.hidden(self.dropout(features)).relu())


def stripes(count: int, device: str) -> tuple[torch.Tensor, torch.Tensor]:
    """Noisy images of stripes, and the direction of each."""
    directions = torch.randint(DIRECTIONS, (count,))
    angles = (directions * torch.pi / DIRECTIONS).view(-1, 1, 1, 1)
    places = torch.arange(SIDE)
    across = places.view(-1, 1) * angles.cos() + places * angles.sin()
    images = torch.sin(1.5 * across + 2 * torch.pi * torch.rand_like(angles))
    return (images + 0.5 * torch.randn_like(images)).to(device), directions.to(device)


def evaluate(model: nn.Module, epochs: int) -> None:
    """Runs in each trial's own process."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    print(f"Training on {device}, with CUDA_VISIBLE_DEVICES={os.environ.get('CUDA_VISIBLE_DEVICES')}")
    model.to(device)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.02)
    held_out, answers = stripes(256, device)
    for _ in range(epochs):
        model.train()
        for _ in range(20):
            images, directions = stripes(32, device)
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(images), directions).backward()
            optimizer.step()
        model.eval()
        with torch.no_grad():
            accuracy = (model(held_out).argmax(dim=1) == answers).float().mean().item()
        nni.report_intermediate_result(accuracy)
    nni.report_final_result(accuracy)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=6)
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--gpus", type=int, default=1, help="for each trial")
    parser.add_argument("--port", type=int, default=8081)
    options = parser.parse_args()

    experiment = NasExperiment(Space(), FunctionalEvaluator(evaluate, epochs=options.epochs), Random())
    experiment.config.experiment_name = "stripes"
    experiment.config.max_trial_number = options.trials
    experiment.config.trial_concurrency = 2
    experiment.config.trial_gpu_number = options.gpus
    experiment.config.training_service.use_active_gpu = True
    experiment.run(port=options.port)
    print("Top model:", json.dumps(experiment.export_top_models(formatter="dict")[0]))
    experiment.stop()


if __name__ == "__main__":
    main()
