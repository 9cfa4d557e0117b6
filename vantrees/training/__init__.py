"""Private federated training: DP-FedSOFIM and its rivals, alone or side by side."""

from vantrees.base.errors import needs_extra

with needs_extra("train"):
    from vantrees.training import figure, report
    from vantrees.training.comparisons import Comparison, compare
    from vantrees.training.trainings import Training, train

__all__ = ["Comparison", "Training", "compare", "figure", "report", "train"]
