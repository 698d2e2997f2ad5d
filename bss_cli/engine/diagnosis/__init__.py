"""Blind measures of how well outputs are separated, and the verdict drawn from them."""
