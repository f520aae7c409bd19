"""All that is older than the call: capture, guards, write-back and results."""
