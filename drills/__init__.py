"""Faults planted in ordinary training scripts on the real node, and what `explain` made of them."""
