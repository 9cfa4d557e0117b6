"""Private federated training: DP-FedSOFIM and its rivals, alone or side by side."""

from vantrees.experiments.training.comparisons import Comparison, compare
from vantrees.experiments.training.trainings import Training, train

__all__ = ["Comparison", "Training", "compare", "train"]
