"""What the questions are built from: arguments, times, selections, refs, coverage notes and cells."""
