"""Enclosures and matrices."""
