"""Runs the local code on each partition of a Dask frame. Imported only when one is given.

What belongs to the whole data is settled once and handed to every partition: the calendar and
levels in `reading`, the columns of each model in `binding`, and the keys in `routing`.
"""
