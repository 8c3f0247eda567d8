"""Runs side by side: the variants of a study, and tests of which is better."""
