"""Questions about a study that take more than one bound to answer."""
