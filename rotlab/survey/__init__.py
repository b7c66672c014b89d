"""From hits to an answer: counts with their intervals, accuracy, and reports."""
