"""What a site sends, and what the server does with it."""
