"""What every layer shares: trials, the protocol of a subject, training data and errors."""
