"""From stored answers to verdicts: intervals, the ladder, findings and observers."""
