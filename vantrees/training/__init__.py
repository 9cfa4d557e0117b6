"""Private federated training: DP-FedSOFIM and its rivals, alone or side by side."""

from vantrees.training.comparisons import Comparison, compare
from vantrees.training.trainings import Training, train

__all__ = ["Comparison", "Training", "compare", "train"]
