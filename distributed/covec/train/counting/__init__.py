"""From kept tokens to a vocabulary and co-occurrence counts."""
