"""The types of job, by the `model` key of a config. Each is imported when it is asked for."""

import pkgutil

from bayesind.errors import check_choice
from bayesind.runner.job import Job

JOBS = {
    "induction": "induction:InductionJob",
    "ratings": "ratings:RatingsJob",
    "overhypothesis": "overhypothesis:OverhypothesisJob",
    "curve": "curve:CurveJob",
    "curve-simulation": "curve_simulation:CurveSimulationJob",
    "terms": "terms:TermsJob",
    "profile": "profile:ProfileJob",
    "overlay": "profile:OverlayJob",
}


def job_type(model: object) -> type[Job]:
    return pkgutil.resolve_name(f"{__name__}.{JOBS[check_choice('model', model, JOBS)]}")
