"""Reading and writing files. Only this package sees (samples, channels) order."""
