"""From outcomes to verdicts: intervals, measures, the ladder and findings. All are pure functions."""
