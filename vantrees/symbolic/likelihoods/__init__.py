"""From a log-density to its Fisher information, and from that to a problem."""

from vantrees.symbolic.likelihoods import report as report
