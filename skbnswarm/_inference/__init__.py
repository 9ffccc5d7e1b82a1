"""Exact and sampled inference, on nodes by position and states by code."""
