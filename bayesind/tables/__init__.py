"""The one reader and writer of tables: CSV, TSV, xlsx and Parquet.

The names in `__init__.pyi` are imported on first use, so that `files` can be used without pandas.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
