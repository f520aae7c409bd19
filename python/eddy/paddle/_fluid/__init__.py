"""Fluid's spellings, and the functions that make a layer each time that they are called."""
