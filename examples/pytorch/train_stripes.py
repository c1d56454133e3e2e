"""Trains a small convolutional network to tell the direction of stripes in noisy, generated images."""

import argparse
import math
import os
import sys
from pathlib import Path

import torch
from torch import nn

DIRECTIONS = 8
SIDE = 16


def choose_device() -> torch.device:
    """The CPU only when asked for: falling back to it would hide a broken driver behind a slow run."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") == "":
        return torch.device("cpu")
    if not torch.cuda.is_available():
        sys.exit("PyTorch cannot use a GPU here. To train on the CPU, set CUDA_VISIBLE_DEVICES to nothing.")
    return torch.device("cuda")


def make_stripes(count: int, device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    labels = torch.randint(DIRECTIONS, (count,))
    angle = (labels * math.pi / DIRECTIONS).view(-1, 1, 1, 1)
    frequency, phase = 0.6 + torch.rand_like(angle), 2 * math.pi * torch.rand_like(angle)
    steps = torch.arange(SIDE)
    along = steps.view(1, -1) * angle.cos() + steps.view(-1, 1) * angle.sin()
    images = torch.sin(frequency * along + phase) + 1.5 * torch.randn_like(along)
    return images.to(device), labels.to(device)


def make_model(channels: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(1, channels, 5),
        nn.ReLU(),
        nn.Conv2d(channels, channels, 3, stride=2),
        nn.ReLU(),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(channels, DIRECTIONS),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lr", type=float, default=0.01, help="learning rate")
    parser.add_argument("--channels", type=int, default=16)
    parser.add_argument("--batch_size", type=int, default=64)
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--out", type=Path, help="a folder for the trained weights")
    options = parser.parse_args()

    device = choose_device()
    print(f"Training on {device.type}.")
    torch.manual_seed(0)
    images, labels = make_stripes(4096, device)
    val_images, val_labels = make_stripes(1024, device)
    model = make_model(options.channels).to(device)
    optimizer = torch.optim.Adam(model.parameters(), lr=options.lr)

    for epoch in range(1, options.epochs + 1):
        for batch in torch.randperm(len(images), device=device).split(options.batch_size):
            optimizer.zero_grad()
            loss = nn.functional.cross_entropy(model(images[batch]), labels[batch])
            loss.backward()
            optimizer.step()
        with torch.no_grad():
            accuracy = (model(val_images).argmax(1) == val_labels).float().mean().item()
        print(f"epoch={epoch} loss={loss.item():.4f} val_acc={accuracy:.4f}")

    if options.out:
        options.out.mkdir(parents=True, exist_ok=True)
        torch.save(model.state_dict(), options.out / "model.pt")
        print(f"Saved {options.out / 'model.pt'}")


if __name__ == "__main__":
    main()
