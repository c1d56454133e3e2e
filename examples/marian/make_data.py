"""Writes a toy corpus and its vocabulary into `data`. To translate is to reverse a row of digits."""

import random
from pathlib import Path

DIGITS = "0123456789"


def main() -> None:
    folder, draw = Path("data"), random.Random(1)
    folder.mkdir(exist_ok=True)
    for name, count in [("train", 2000), ("valid", 100)]:
        rows = [" ".join(draw.choices(DIGITS, k=draw.randint(3, 6))) for _ in range(count)]
        (folder / f"{name}.src").write_text("".join(f"{row}\n" for row in rows))
        (folder / f"{name}.trg").write_text("".join(f"{row[::-1]}\n" for row in rows))
    words = ["</s>", "<unk>", *DIGITS]
    (folder / "vocab.yml").write_text("".join(f'"{word}": {index}\n' for index, word in enumerate(words)))


if __name__ == "__main__":
    main()
