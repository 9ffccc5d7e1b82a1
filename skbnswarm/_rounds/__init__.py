"""Rounds of small networks, fitted to what the held-out scores leave unexplained."""
