"""The public specifications, model table and forecast."""
