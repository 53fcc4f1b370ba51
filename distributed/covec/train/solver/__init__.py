"""From counts to the factors W and C, by blockwise alternating least squares."""
