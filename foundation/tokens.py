import secrets


def new_token() -> str:
    """128 random bits in hex, which no spreadsheet reads as a formula."""
    return secrets.token_hex(16)
