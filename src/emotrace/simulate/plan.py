"""What to simulate, and where each file goes."""

from dataclasses import dataclass
from numbers import Integral
from typing import NamedTuple

from emotrace.errors import InputError, unknown
from emotrace.simulate.episode import SENSORS, TARGETS, Episode

SPLITS = ("train", "dev", "test")
MANIFEST = "corpus.csv"


class Scheme(NamedTuple):
    """The folders of one layout."""

    audio: str
    video: str
    physio: str
    raters: str
    gold: str | None
    separator: bytes
    rated: tuple[str, ...]
    keys: tuple[str, ...]
    """The entries by which a reader recognises the folder as a corpus."""


_RATERS, _GOLD = "ratings_individual_centred", "ratings_gold_standard"
_SCHEMES = {
    "manifest": Scheme("audio", "video", "physio", "ratings", None, b",", SPLITS, (MANIFEST,)),
    "avec2016": Scheme(
        audio="recordings_audio",
        video="recordings_video",
        physio="recordings_physio/filtered",
        raters=_RATERS,
        gold=_GOLD,
        separator=b";",
        rated=("train", "dev"),
        keys=(_RATERS, _GOLD),
    ),
}
KEYS = tuple(key for scheme in _SCHEMES.values() for key in scheme.keys)
_RANGES = {
    **dict.fromkeys(SPLITS, (0, 1000)),
    "seconds": (10, 3600),
    "fps": (1, 60),
    "seed": (0, 2**32 - 1),
}


@dataclass(frozen=True)
class Plan:
    """The settings of `simulate_corpus`, checked."""

    train: int
    dev: int
    test: int
    seconds: int
    sensors: tuple[str, ...]
    fps: int
    layout: str
    degrade: float
    seed: int

    def __post_init__(self) -> None:
        for name, (least, most) in _RANGES.items():
            value = getattr(self, name)
            if not (isinstance(value, Integral) and least <= int(value) <= most):
                raise InputError(
                    f"--{name} is {value}. Give a whole number from {least} to {most}."
                )
        if not 0 <= self.degrade <= 1:
            raise InputError(f"--degrade is {self.degrade}. Give a share from 0 to 1, such as 0.3.")
        if self.layout not in _SCHEMES:
            raise unknown("layout", self.layout, _SCHEMES)
        for sensor in self.sensors or ("",):
            if sensor not in SENSORS:
                raise unknown("simulated sensor", sensor, SENSORS)
        if self.layout == "avec2016" and ("ecg" in self.sensors) != ("eda" in self.sensors):
            raise InputError("avec2016 keeps ecg and eda in one file. Give both, or neither.")
        if not any(getattr(self, split) for split in self.scheme.rated):
            options = " or ".join(f"--{split}" for split in self.scheme.rated)
            raise InputError(f"There would be no rated recording. Give {options} a subject.")

    @property
    def scheme(self) -> Scheme:
        """The folders of the layout."""
        return _SCHEMES[self.layout]

    @property
    def episodes(self) -> list[Episode]:
        """One recording for each subject."""
        return [
            Episode(self.seed, f"{split}_{number + 1}", self.seconds, self.degrade)
            for split in SPLITS
            for number in range(getattr(self, split))
        ]

    def files(self, name: str) -> dict[str, str]:
        """Return the paths of a recording's files within the corpus, by what they hold."""
        scheme, paths = self.scheme, {"truth": f"truth/{name}.csv"}
        if "audio" in self.sensors:
            paths["audio"] = f"{scheme.audio}/{name}.wav"
        if "video" in self.sensors:
            paths["video"] = f"{scheme.video}/{name}.mp4"
        if "ecg" in self.sensors or "eda" in self.sensors:
            paths["physio"] = f"{scheme.physio}/{name}.csv"
        for target in TARGETS if name.startswith(scheme.rated) else ():
            paths[target] = f"{scheme.raters}/{target}/{name}.csv"
            if scheme.gold:
                paths[f"gold.{target}"] = f"{scheme.gold}/{target}/{name}.arff"
        return paths
