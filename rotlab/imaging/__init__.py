"""Pixels as the matchers need them: windows of the square view, pyramids, upright chips and bands."""
