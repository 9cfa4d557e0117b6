"""ResNet-18 up to its pooled features ("Deep Residual Learning for Image Recognition")."""

from collections.abc import Mapping

from vantrees.base.errors import needs_extra

with needs_extra("train"):
    import torch
    from torch.nn import functional

Weights = Mapping[str, torch.Tensor]  # under timm's names, which are torchvision's too

WIDTH = 512
SIDE = 64
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def prepared(images: torch.Tensor) -> torch.Tensor:
    """From bytes, records x height x width x channels, to what the network takes."""
    planes = images.permute(0, 3, 1, 2).float() / 255
    planes = functional.interpolate(planes, (SIDE, SIDE), mode="bilinear", antialias=True)
    mean, std = (planes.new_tensor(x)[:, None, None] for x in (IMAGENET_MEAN, IMAGENET_STD))
    return (planes - mean) / std  # one grey plane broadcasts to three


def forward(weights: Weights, planes: torch.Tensor) -> torch.Tensor:
    """Batch norms use their stored statistics, so no image's features depend on another's."""

    def layer(x: torch.Tensor, convolution: str, norm: str, stride: int) -> torch.Tensor:
        kernel = weights[f"{convolution}.weight"]
        x = functional.conv2d(x, kernel, stride=stride, padding=kernel.shape[-1] // 2)
        mean, variance = weights[f"{norm}.running_mean"], weights[f"{norm}.running_var"]
        return functional.batch_norm(
            x, mean, variance, weights[f"{norm}.weight"], weights[f"{norm}.bias"]
        )

    x = layer(planes, "conv1", "bn1", 2).relu()
    x = functional.max_pool2d(x, 3, stride=2, padding=1)
    for stage in 1, 2, 3, 4:
        for block in 0, 1:
            at, stride = f"layer{stage}.{block}", 2 if stage > 1 and block == 0 else 1
            y = layer(x, f"{at}.conv1", f"{at}.bn1", stride).relu()
            y = layer(y, f"{at}.conv2", f"{at}.bn2", 1)
            if stride == 2:
                x = layer(x, f"{at}.downsample.0", f"{at}.downsample.1", stride)
            x = (x + y).relu()
    return x.mean(dim=(2, 3))


def shapes() -> dict[str, tuple[int, ...]]:
    """Of every weight that `forward` reads."""
    layers = [("conv1", "bn1", (64, 3, 7, 7))]
    for stage, width in enumerate((64, 128, 256, WIDTH), 1):
        for block in 0, 1:
            at, before = f"layer{stage}.{block}", width // 2 if stage > 1 and block == 0 else width
            layers.append((f"{at}.conv1", f"{at}.bn1", (width, before, 3, 3)))
            layers.append((f"{at}.conv2", f"{at}.bn2", (width, width, 3, 3)))
            if before != width:
                layers.append((f"{at}.downsample.0", f"{at}.downsample.1", (width, before, 1, 1)))
    found: dict[str, tuple[int, ...]] = {}
    for convolution, norm, shape in layers:
        found[f"{convolution}.weight"] = shape
        for part in "weight", "bias", "running_mean", "running_var":
            found[f"{norm}.{part}"] = shape[:1]
    return found
