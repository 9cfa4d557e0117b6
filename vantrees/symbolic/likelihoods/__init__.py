"""From a log-density to its Fisher information, and from that to a problem."""
