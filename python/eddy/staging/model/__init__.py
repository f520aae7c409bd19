"""Python's data model on staged values: calls, attributes, operators, subscripts and text."""
