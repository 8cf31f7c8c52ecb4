"""One trace file per recording of a study, and one summary."""

from emotrace.batch.folder import trace_paths
from emotrace.batch.study import Outcome, predict_study

__all__ = ["Outcome", "predict_study", "trace_paths"]
