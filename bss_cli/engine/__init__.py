"""Arrays in, arrays out. Signals are (channels, samples)."""
