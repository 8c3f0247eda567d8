"""Watching a study that is traded: its record against the backtest, and tests for drift and decay."""
