"""From a function's source to a function that hands its control flow to staging."""
