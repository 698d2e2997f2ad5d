"""Blind source separation of multichannel recordings and sensor tables."""

__version__ = "0.1.0"
