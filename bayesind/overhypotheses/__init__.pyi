from . import models as models
from .counts.counts import Counts as Counts
from .fit import fit_kinds as fit_kinds
from .fit import fit_overhypothesis as fit_overhypothesis
from .results.kinds import KindsFit as KindsFit
from .results.one_kind import OverhypothesisFit as OverhypothesisFit
