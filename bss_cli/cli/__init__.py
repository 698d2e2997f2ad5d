"""The `bss` command: options in, text out."""
