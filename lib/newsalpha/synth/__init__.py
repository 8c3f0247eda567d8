"""Synthetic archives and markets."""
