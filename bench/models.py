"""Models that can be built from `vkops.nn` or `torch.nn`, whichever is passed as `nn`."""

from collections import OrderedDict
from typing import Any


def mlp(nn: Any, width: int = 512) -> Any:
    """For 784 features and 10 classes."""
    hidden = [nn.Linear(784, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()]
    return nn.Sequential(*hidden, nn.Linear(width, 10))


def small_cnn(nn: Any, width: int = 16) -> Any:
    """For grey images of 28x28 and 10 classes."""

    def stage(inputs: int, outputs: int) -> Any:
        convolution = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
        return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2))

    head = [nn.Flatten(), nn.Linear(2 * width * 7 * 7, 128), nn.ReLU(), nn.Linear(128, 10)]
    return nn.Sequential(stage(1, width), stage(width, 2 * width), *head)


def transformer(nn: Any, width: int, layers: int, tokens: int, vocabulary: int) -> Any:
    """An encoder with 4 heads and no dropout, which gives one row of logits for each token."""

    class Transformer(nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.words, self.places = nn.Embedding(vocabulary, width), nn.Embedding(tokens, width)
            options = {
                "dropout": 0.0,
                "activation": "gelu",
                "batch_first": True,
                "norm_first": True,
            }
            blocks = [
                nn.TransformerEncoderLayer(width, 4, 4 * width, **options) for _ in range(layers)
            ]
            self.body = nn.Sequential(*blocks, nn.LayerNorm(width), nn.Linear(width, vocabulary))

        def forward(self, words: Any) -> Any:
            return self.body(self.words(words) + self.places.weight).reshape(-1, vocabulary)

    return Transformer()


def resnet18(nn: Any, width: int = 64) -> Any:
    """ResNet-18, with the names that torchvision's and timm's checkpoints use."""

    class Block(nn.Module):  # type: ignore[misc]
        def __init__(self, inputs: int, outputs: int) -> None:
            super().__init__()
            stride = outputs // inputs
            self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
            self.bn1 = nn.BatchNorm2d(outputs)
            self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
            self.bn2 = nn.BatchNorm2d(outputs)
            self.relu = nn.ReLU(inplace=True)
            self.downsample = nn.Sequential()
            if stride > 1:
                self.downsample.append(nn.Conv2d(inputs, outputs, 1, stride, bias=False))
                self.downsample.append(nn.BatchNorm2d(outputs))

        def forward(self, x: Any) -> Any:
            y = self.bn2(self.conv2(self.relu(self.bn1(self.conv1(x)))))
            y += self.downsample(x)
            return self.relu(y)

    parts = OrderedDict(
        conv1=nn.Conv2d(3, width, 7, 2, 3, bias=False),
        bn1=nn.BatchNorm2d(width),
        relu=nn.ReLU(inplace=True),
        maxpool=nn.MaxPool2d(3, 2, 1),
    )
    for stage in range(4):
        inputs, outputs = width << max(stage - 1, 0), width << stage
        parts[f"layer{stage + 1}"] = nn.Sequential(Block(inputs, outputs), Block(outputs, outputs))
    parts.update(pool=nn.AdaptiveAvgPool2d(1), flatten=nn.Flatten(), fc=nn.Linear(8 * width, 1000))
    return nn.Sequential(parts)
