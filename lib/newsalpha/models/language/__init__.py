"""Asking models that were trained elsewhere about texts, and keeping their answers."""
