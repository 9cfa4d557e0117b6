"""The moments of a one-parameter likelihood's clipped score. See docs/mathematics/scores.md."""
