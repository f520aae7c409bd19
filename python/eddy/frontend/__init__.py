"""Translates a function's source into a function that hands its control flow to staging."""
