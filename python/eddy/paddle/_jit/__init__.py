"""to_static, its converters and its files."""
