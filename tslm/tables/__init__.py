"""Results as flat pandas frames and as text."""
