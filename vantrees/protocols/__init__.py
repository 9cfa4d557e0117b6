"""What a site sends, and what the server does with it. None of it needs PyTorch or a simulator.

Each protocol is a `protocol.Protocol` in a file of its own, with a line in the list here. This
file loads nothing, since `--help` reads the list.
"""

# A name, and its "file:Class". Of those that share a name, the first that fits a study is used.
PROTOCOLS = [
    ("clipped-mean", "linear:ClippedMean"),
    ("projection", "linear:Projection"),
    ("gradient-descent", "descent:Descent"),
    ("geometry-aware", "linear:GeometryAware"),
    ("geometry-aware", "logistic:WeightedScores"),
    ("subset-selection", "frequencies:SubsetSelection"),
    ("noisy-histogram", "frequencies:NoisyHistogram"),
]
