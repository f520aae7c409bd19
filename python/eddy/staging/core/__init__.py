"""The machinery of staging: stand-ins, patterns, joins, the journal, branches, loops and lists."""
