"""Intraday prices."""
