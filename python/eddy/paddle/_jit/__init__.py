"""to_static, its converters and its files, and the recurrent layers, which loop with it."""
