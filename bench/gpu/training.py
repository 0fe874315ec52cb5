"""A GPU-bound training loop: a small transformer. Prints its seconds and a digest of all its losses, as JSON."""

import argparse
import hashlib
import json
import os
import time

os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"  # PyTorch asks for this, to be deterministic

import torch

WIDTH, LAYERS, HEADS, TOKENS, BATCH, WARM_UP_STEPS = 1024, 6, 16, 512, 128, 3


class Layer(torch.nn.Module):  # type: ignore[misc, unused-ignore]
    def __init__(self) -> None:
        super().__init__()
        self.before_mixing, self.before_widening = (
            torch.nn.LayerNorm(WIDTH),
            torch.nn.LayerNorm(WIDTH),
        )
        self.mix = torch.nn.Linear(WIDTH, 3 * WIDTH)
        self.widen, self.narrow = (
            torch.nn.Linear(WIDTH, 4 * WIDTH),
            torch.nn.Linear(4 * WIDTH, WIDTH),
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        heads = self.mix(self.before_mixing(x)).view(BATCH, TOKENS, 3, HEADS, -1).permute(2, 0, 3, 1, 4)
        x = x + torch.nn.functional.scaled_dot_product_attention(*heads, is_causal=True).transpose(1, 2).flatten(2)
        return x + self.narrow(torch.nn.functional.gelu(self.widen(self.before_widening(x))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", type=int)
    parser.add_argument(
        "--compile",
        action="store_true",
        help="use torch.compile, whose kernels have PTX",
    )
    arguments = parser.parse_args()
    torch.manual_seed(0)
    torch.use_deterministic_algorithms(True)
    torch.utils.deterministic.fill_uninitialized_memory = False
    with torch.device("cuda"):
        layers = [Layer() for _ in range(LAYERS)]
        batches = torch.randn(4, BATCH, TOKENS, WIDTH)
    for layer in layers if arguments.compile else ():
        layer.compile()
    model = torch.nn.Sequential(*layers)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)

    def train(steps: int) -> list[float]:
        losses = []
        for step in range(steps):
            batch = batches[step % len(batches)]
            with torch.autocast("cuda", torch.bfloat16):
                loss = torch.nn.functional.mse_loss(model(batch), batch.roll(1, 1))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses.append(loss.detach().clone())  # the loss is a view of a buffer as large as the batch
        return list(torch.stack(losses).tolist())

    start = time.perf_counter()
    losses = train(WARM_UP_STEPS)
    warm = time.perf_counter()
    losses += train(arguments.steps)
    digest = hashlib.sha256(repr(losses).encode()).hexdigest()[:12]
    print(
        json.dumps(
            {
                "warm_up": warm - start,
                "loop": time.perf_counter() - warm,
                "losses": digest,
            }
        )
    )


if __name__ == "__main__":
    main()
