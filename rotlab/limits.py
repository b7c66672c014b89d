"""The limits of matching, set well above real use."""

TEMPLATE_SIDE = 4096
TEMPLATE_BANDS = 64
ANGLES = 3600
STACK_PIXELS = 1 << 30
HITS = 5_000_000
# So many are kept of a search that passes that. Footprints for them all could take 7 GB.
PARTIAL_HITS = 500_000
SCALE_RATIO = 16
