"""What every layer may use: locks, adapters, and the reports of the extension module."""
