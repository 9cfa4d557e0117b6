"""A study on one page, for an ethics board or a grant."""

from vantrees.dossier import writing  # noqa: F401
