"""The one progress bar, and the notice that a job will be long."""

import time
import warnings
from typing import Any

from tqdm import tqdm

HOUR = 3600.0
# The pace of the work is timed for this many seconds, after the step that compiles.
TRIAL_SECONDS = 1.0


class LongJobWarning(UserWarning):
    """A job will take over an hour."""


class Bar(tqdm):
    """A bar that also times its steps, whether it is shown or not."""

    def __init__(self, remedy: str, **options: Any) -> None:
        super().__init__(**options)
        self.remedy, self.left = remedy, options["total"]
        self.first: tuple[float, float] | None = None

    def update(self, n: Any = 1) -> bool | None:
        if self.remedy and n:
            self.left -= n
            self._forecast(time.monotonic())
        return super().update(n)

    def _forecast(self, now: float) -> None:
        self.first = start, left_then = self.first or (now, self.left)
        if now - start < TRIAL_SECONDS or left_then == self.left:
            return
        if (hours := (now - start) * self.left / (left_then - self.left) / HOUR) > 1:
            length = f"{hours:.2g} hours" if hours < 48 else f"{hours / 24:,.0f} days"
            message, self.remedy = f"This will take about {length} here. {self.remedy}", ""
            warnings.warn(message, LongJobWarning, stacklevel=2)


def progress(description: str, total: float, unit: str = "", if_long: str = "") -> Bar:
    """A bar on stderr that shows only on a terminal, and only once work has taken a second.

    Use it as a context manager, and call its `update(amount)` as the work proceeds. Work that goes
    at an even pace should say in `if_long` how to shorten it. It then warns if it will take hours.
    """
    return Bar(
        if_long,
        desc=description,
        total=total,
        unit=f" {unit}",
        unit_scale=total >= 10_000,
        delay=1.0,
        leave=False,
        disable=None,
    )
