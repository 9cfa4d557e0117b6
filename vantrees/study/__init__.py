"""What a study is: its clients, prior and loss, and the tables that state them."""
