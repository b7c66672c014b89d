"""Limits on banks and polynomials, checked before any work is done."""

MAX_MEMBERS = 4096
MAX_BANK_VALUES = 2**26
MAX_TERMS = 20_000
MAX_ORDER = 32
MAX_NEIGHBOURS = 24


def check_bank_size(n_members: int, n_pixels: int) -> None:
    """Refuse a bank of too many filters or too many values in all."""
    if not 2 <= n_members <= MAX_MEMBERS:
        raise ValueError(
            f"The bank has {n_members} filters, and the limits are 2 and {MAX_MEMBERS}. "
            "Change how finely its parameters are sampled."
        )
    if n_members * n_pixels > MAX_BANK_VALUES:
        raise ValueError(
            f"The bank has {n_members} filters of {n_pixels:,} values, past the limit of "
            f"{MAX_BANK_VALUES:,} values in all. Use fewer or smaller filters."
        )
