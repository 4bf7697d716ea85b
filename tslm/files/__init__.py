"""Reading tables, writing them, and saving fits."""
