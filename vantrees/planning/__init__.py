"""Questions about a study that take more than one bound to answer."""

from vantrees.planning import plan_report as plan_report
from vantrees.planning import sites_report as sites_report
from vantrees.planning import sweep_figure as sweep_figure
from vantrees.planning import sweep_report as sweep_report
