"""Labelled records to train on: their readers, and features that cost no privacy."""

from vantrees.experiments.datasets.dataset import Dataset
from vantrees.experiments.datasets.loading import load_dataset

__all__ = ["Dataset", "load_dataset"]
