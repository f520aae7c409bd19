"""What a static program is, how a call is recorded into one, and its replay onto staging."""
