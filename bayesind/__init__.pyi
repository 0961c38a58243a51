from . import datasets as datasets
from . import examples as examples
from . import overhypotheses as overhypotheses
from . import plots as plots
from .compute.cache import cache_compilations as cache_compilations
from .compute.cluster import join_cluster as join_cluster
from .curves import fit_curve as fit_curve
from .curves import fit_curves as fit_curves
from .curves import fit_terms as fit_terms
from .errors import ClusterError as ClusterError
from .errors import InputError as InputError
from .induction import baselines as baselines
from .induction import priors as priors
from .induction.arguments.generation import generate_arguments as generate_arguments
from .induction.arguments.parsing import Arguments as Arguments
from .induction.belief import posterior as posterior
from .induction.evaluation import evaluate as evaluate
from .induction.knowledge.conversions import (
    covariance_from_coordinates as covariance_from_coordinates,
)
from .induction.knowledge.conversions import (
    covariance_from_similarity as covariance_from_similarity,
)
from .induction.knowledge.conversions import covariance_from_tree as covariance_from_tree
from .induction.knowledge.conversions import similarity_from_features as similarity_from_features
from .induction.strength import encode as encode
from .induction.strength import log_strength as log_strength
from .inference.convergence import ConvergenceError as ConvergenceError
from .overhypotheses import Counts as Counts
from .overhypotheses import fit_kinds as fit_kinds
from .overhypotheses import fit_overhypothesis as fit_overhypothesis
from .progress import LongJobWarning as LongJobWarning
from .ratings import RatingModel as RatingModel
from .ratings import compare as compare
from .ratings import fit_ratings as fit_ratings
from .runner import Run as Run
from .runner import load_run as load_run
from .runner import run_config as run_config
from .tables import Declared as Declared
from .tables import read_table as read_table
from .tables import write_table as write_table
