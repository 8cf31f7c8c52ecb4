import pytest

from emotrace import Corpus, InputError


def read(folder, third):
    rows = (f"{n},{4 + n % 3},{5 - n % 2},{third(n)}" for n in range(30))
    (folder / "a.csv").write_text("\n".join(["time_s,A,B,C", *rows]))
    (folder / "corpus.csv").write_text("recording,subject,features.x,arousal\nr,s,x.csv,a.csv")
    (folder / "x.csv").write_text("time_s,x\n0,1\n1,2")
    return Corpus.read(folder).recordings[0]


def test_a_missing_code_or_a_stray_constant_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"'C' has the value -99.*leave those cells empty"):
        read(tmp_path, lambda n: -99 if n > 20 else 5)
    with pytest.raises(InputError, match="'C' is always 23"):
        read(tmp_path, lambda n: 23)


@pytest.mark.parametrize("rest", [0, 5, 9])
def test_a_rater_who_never_moved_is_a_rater(tmp_path, rest):
    assert read(tmp_path, lambda n: rest).raters["arousal"].columns == ("A", "B", "C")
