"""One tap and short filters, fitted on the waveform."""
