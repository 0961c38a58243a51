"""Where work runs and how it is cut up: devices, processes, batches, precision and XLA options."""
