"""What every part needs: errors, checks, limits, atomic files, rounding and long runs."""
