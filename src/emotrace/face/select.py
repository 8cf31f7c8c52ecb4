"""Stages that keep one part of what a tracker gives."""

from dataclasses import dataclass

from emotrace.face.mesh import BLENDSHAPES
from emotrace.face.points import FIRST_PIXEL, NEEDS_POINTS, POINT_COLUMNS, span
from emotrace.signal import Layout
from emotrace.stage import RowByRow, Run, Stage, Weights


@dataclass(frozen=True)
class Blendshapes(Stage):
    """The Face Landmarker's 52 expression scores, each from 0 to 1."""

    def describe(self, source: Layout) -> Layout:
        return Layout(source.rate, BLENDSHAPES)

    def open(self, source: Layout, weights: Weights) -> Run:
        scores = span(source, BLENDSHAPES, "the expression scores of the stage 'face'")
        return RowByRow(lambda rows: rows[:, scores].copy())


@dataclass(frozen=True)
class Landmarks(Stage):
    """Everything that a tracker gives but its patch."""

    def describe(self, source: Layout) -> Layout:
        span(source, POINT_COLUMNS, NEEDS_POINTS)
        end = (*source.columns, FIRST_PIXEL).index(FIRST_PIXEL)
        return Layout(source.rate, source.columns[:end])

    def open(self, source: Layout, weights: Weights) -> Run:
        width = len(self.describe(source).columns)
        return RowByRow(lambda rows: rows[:, :width].copy())
