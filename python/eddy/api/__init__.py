"""Compiled functions and Programs, as users call, save and load them."""
