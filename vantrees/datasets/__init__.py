"""Labelled records to train on: their readers, and features that cost no privacy."""

from vantrees.datasets.dataset import Dataset
from vantrees.datasets.loading import load_dataset

__all__ = ["Dataset", "load_dataset"]
