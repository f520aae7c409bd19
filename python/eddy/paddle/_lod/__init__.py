"""The operations on LoD tensors, as gathers, scatters and loops over their offsets."""
