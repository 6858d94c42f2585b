"""Files as other tools write them, against scikit-learn and plain counting."""

import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from periopipe.errors import UserError
from periopipe.scorefiles import bob
from periopipe.scorefiles.lines import read_lines
from tests.scorefiles.trial import evaluated, figures, trial, verification

CSV_HEADER = "probe_template_id,probe_subject_id,bio_ref_subject_id,score\n"
LAYOUTS = {
    "s.csv": ("p{p},{P},{R},{s}", CSV_HEADER),
    "reordered.txt": (
        "{s};x;{R};{P};{p}",
        "Score;probe_key;bio_ref_subject_id;probe_subject_id;probe_template_id\n",
    ),
    "scores-dev": ("{R} {P} p{p} {s}", ""),
    "five.txt": ("{R} m{r} {P} p{p} {s}", ""),
    "untidy.txt": (' "{R} x"\t"{P} x"   p{p} {s} \r\n', "\ufeff# a comment\n"),
}


def write_bee(path, cells, start="S2", order="<"):
    kind = "B" if cells.dtype == np.uint8 else "F"
    header = f"{start}\nt.xml\nq.xml\nM{kind} {len(cells)} {cells.shape[1]} ".encode()
    magic = np.array(0x12345678, f"{order}u4").tobytes()
    path.write_bytes(header + magic + b"\n" + cells.astype(cells.dtype.newbyteorder(order)).tobytes())
    return path


def write_mask(path, run):
    return write_bee(path, (np.where(run.genuine, 0xFF, 0x7F) * run.wanted).astype(np.uint8))


def write_signatures(path, subjects):
    signatures = "".join(
        f'<biometric-signature name="{name}"><presentation/></biometric-signature>' for name in subjects
    )
    path.write_text(f"<biometric-signature-set>{signatures}</biometric-signature-set>")
    return path


@pytest.mark.parametrize("name", LAYOUTS)
def test_bob_files(tmp_path, name):
    run = trial()
    found = figures(tmp_path, run.write(tmp_path / name, *LAYOUTS[name]))
    assert verification(found) == verification(run.headline())
    assert found["auc"] == pytest.approx(roc_auc_score(run.genuine[run.wanted], run.scores[run.wanted]))
    probes = run.wanted.any(axis=1)
    mates, rivals = (np.where(run.wanted & (run.genuine == same), run.scores, -99).max(1) for same in (1, 0))
    assert found["rank1"] == pytest.approx((mates > rivals)[probes].mean())
    assert found["eer_ci"][0] < found["eer"] < found["eer_ci"][1]


def test_parquet_and_compressed_files(tmp_path):
    run = trial()
    table = pd.read_csv(run.write(tmp_path / "s.csv", *LAYOUTS["s.csv"]))
    table.astype({"score": "float32"}).to_parquet(tmp_path / "a.parquet")
    table.assign(genuine=table.probe_subject_id == table.bio_ref_subject_id)[["genuine", "score"]].to_parquet(
        tmp_path / "b.parquet"
    )
    (tmp_path / "c.txt.gz").write_bytes(
        gzip.compress(run.write(tmp_path / "c", *LAYOUTS["scores-dev"]).read_bytes())
    )
    methods = evaluated(tmp_path, *(tmp_path / name for name in ("c.txt.gz", "a.parquet", "b.parquet")))[
        "methods"
    ]
    assert list(methods) == ["c", "a", "b"]
    assert [verification(found) for found in methods.values()] == [verification(run.headline())] * 3
    assert methods["b"]["eer_ci"] is None


def test_subjects_are_text_and_scores_keep_all_their_digits(tmp_path):
    (tmp_path / "s.csv").write_text(
        CSV_HEADER + "p,007,007,1.0000000000000002\np,007,7,1\nq,7,7,\nq,7,007,nan\n"
    )
    found = figures(tmp_path, tmp_path / "s.csv")
    assert (found["genuine"], found["impostor"], found["eer"]) == (1, 1, 0)
    assert found["failed_comparisons"] == {"genuine": 1, "impostor": 1}


@pytest.mark.parametrize(
    "names",
    [("impostor.txt", "genuine.txt"), ("exp1_false.txt", "exp1_true.txt"), ("non_mated.csv", "mated.csv")],
)
def test_pyeer_files_whose_names_tell_which_is_which(tmp_path, names):
    (tmp_path / names[0]).write_text("1\np2 m1 2\n3\n5\n")
    (tmp_path / names[1]).write_text("score\n4\n")
    found = figures(tmp_path, *(tmp_path / name for name in names))
    assert (found["eer"], found["eer_threshold"], found["auc"]) == (0.125, 3.5, 0.75)
    assert found["eer_ci"] is found["rank1"] is None


def test_a_pyeer_histogram_equals_the_scores_that_it_counts(tmp_path):
    for name, text in {"a": "2\n4\n3\n", "counts": "3\n0\n2\n1\n0\n", "listed": "0\n0\n0\n2\n2\n3\n"}.items():
        (tmp_path / name).write_text(text)
    counted = figures(tmp_path, genuine=tmp_path / "a", impostor=tmp_path / "counts", histogram=True)
    assert counted == figures(tmp_path, genuine=tmp_path / "a", impostor=tmp_path / "listed")
    assert counted["impostor"] == 6


def test_pyeer_identification(tmp_path):
    run = trial()
    scores = run.write(tmp_path / "scores.txt", "p{p} m{r} {s}")
    mates = np.argwhere(run.wanted & run.genuine)
    (tmp_path / "tp.txt").write_text("".join(f"p{probe} m{reference}\n" for probe, reference in mates))
    found = figures(tmp_path, scores, true_pairs=tmp_path / "tp.txt")
    assert verification(found) == verification(run.headline())
    assert (found["rank"], found["people"]) == (run.headline()["rank"], 12)
    assert figures(tmp_path, scores, tmp_path / "tp.txt") == found


@pytest.mark.parametrize(
    ("start", "order", "sign", "distance"),
    [
        ("S2", "<", 1, False),
        ("S2", ">", 1, False),
        ("D2", ">", -1, False),
        ("D2", "<", -1, True),
        ("S2", "<", -1, True),
    ],
)
def test_bee_without_signature_sets(tmp_path, start, order, sign, distance):
    run = trial()
    matrix = write_bee(tmp_path / "s.mtx", sign * run.scores, start, order)
    found = figures(tmp_path, write_mask(tmp_path / "maskI.mtx", run), matrix, distance=distance)
    assert verification(found) == verification(run.headline())
    assert (found["rank"], found["people"]) == (run.headline()["rank"], 12)


def test_bee_signature_sets_name_the_people_and_must_fit_the_mask(tmp_path):
    run = trial()
    matrix, mask = write_bee(tmp_path / "s.mtx", run.scores), write_mask(tmp_path / "m.mtx", run)
    for name in ("t.xml", "q.xml"):
        write_signatures(tmp_path / name, run.subjects)
    assert figures(tmp_path, matrix, mask=mask)["eer_ci"] == pytest.approx(run.headline()["eer_ci"])
    with pytest.raises(UserError, match="one person, so it does not fit"):
        figures(tmp_path, matrix, mask, query_set=write_signatures(tmp_path / "x.xml", run.subjects[::-1]))
    with pytest.raises(UserError, match="lists 59 signatures, but the matrix has 60 columns"):
        figures(tmp_path, matrix, mask, target_set=write_signatures(tmp_path / "x.xml", run.subjects[1:]))
    with pytest.raises(UserError, match="--mask"):
        figures(tmp_path, matrix)
    with pytest.raises(UserError, match=r"60 x 60 cells, but the mask .* has 2 x 2"):
        figures(tmp_path, matrix, write_bee(mask, np.zeros((2, 2), np.uint8)))


def test_a_triangle_is_ranked_both_ways_if_it_labels_its_references_and_else_not_at_all(tmp_path):
    run = trial("all")
    assert (
        figures(tmp_path, run.write(tmp_path / "5", "{R} {r} {P} {p} {s}"))["rank"] == run.headline()["rank"]
    )
    metrics = evaluated(tmp_path, run.write(tmp_path / "4", "{R} {P} {p} {s}"))
    assert metrics["methods"]["4"]["rank1"] is None
    assert "no ranks" in metrics["notes"][0]


def test_labels_without_end_are_forgotten_and_the_rates_stay(tmp_path, monkeypatch):
    monkeypatch.setattr(bob, "MOST_SAMPLES", 30)
    monkeypatch.setattr(bob, "read_lines", lambda path: read_lines(path, 500))
    run = trial()
    found = figures(tmp_path, run.write(tmp_path / "s", *LAYOUTS["scores-dev"]))
    assert verification(found) == verification(run.headline())
    assert (found["rank1"], found["people"]) == (None, 12)


def test_lines_keep_their_numbers_across_pieces(tmp_path):
    (tmp_path / "s").write_text("".join("\n" if line % 7 == 0 else f"a {line}\n" for line in range(1, 200)))
    pieces = list(read_lines(tmp_path / "s", 50))
    assert len(pieces) > 10
    assert np.concatenate([lines.numbers for lines in pieces]).tolist() == [n for n in range(200) if n % 7]
    assert all((lines.scores() == lines.numbers).all() for lines in pieces)


@given(
    words=st.lists(st.sampled_from(["a", "é", "#", "score", "1", " ", "\t", "\f", "\b", "\xa0", "\n"])),
    characters=st.integers(1, 40),
)
def test_fields_are_those_that_python_splits(tmp_path_factory, words, characters):
    (path := tmp_path_factory.getbasetemp() / "fields").write_bytes(text := "".join(words).encode())
    expected = {
        number: [field.decode() for field in line.split()]
        for number, line in enumerate(map(bytes.strip, text.split(b"\n")), 1)
        if line not in (b"", b"#", b"score") and not line.startswith(b"# ")
    }
    pieces = read_lines(path, characters)
    assert {n: lines.fields(row) for lines in pieces for row, n in enumerate(lines.numbers)} == expected


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        ({"s": "a a p 1\n\nb a p oops\n"}, {}, "line 3: 'oops' is not a number"),
        ({"s": "a a p 1\nb a 0\n"}, {}, "line 2: 'b a 0' does not have the 4 fields"),
        ({"s.csv": CSV_HEADER + "p,a,a,1\np,a,b,x\n"}, {}, "line 3: 'x' is not a number"),
        ({"s.csv": CSV_HEADER + "p,a,a,1\np,,b,0\n"}, {}, "line 3: 'probe_subject_id' is empty"),
        ({"s.csv": "genuine,score\n1,1\n-1,0\n"}, {}, "line 3: 'genuine' must be"),
        ({"s.csv": "label,score\n1,1\n"}, {}, "does not say which pairs are genuine"),
        ({"s.csv": CSV_HEADER}, {}, "0 genuine and 0 impostor"),
        ({"s": "a b p 1\nb a q 0\n"}, {}, "0 genuine and 2 impostor"),
        ({"s": "a a p nan\nb a p nan\n"}, {}, "2 failed"),
        ({"s": ""}, {}, "is empty"),
        ({"s": "just some words\n"}, {}, "line 1: .* neither ends in a score"),
        ({"s": "a\0 a\0 p\0 1\0"}, {}, "not UTF-8"),
        ({"s.xz": "a a p 1 and so on\n"}, {}, "cannot be read"),
        ({"s.gz": "a a p 1\n"}, {}, "cannot be read"),
        ({"a": "1\n", "b": "0\n"}, {}, "--genuine FILE --impostor FILE"),
        ({"s": "p m 1\n"}, {}, "--true-pairs"),
        ({"s": "p m 1\nq m 0\n", "t": "p m\n"}, {}, "line 2: .* does not list"),
        ({"s": "a a p 1\n"}, {"histogram": True}, "--histogram is for"),
        ({"gen": "1\n", "imp": "1\n0.5\n"}, {"histogram": True}, "line 2: '0.5' is not a count"),
        ({"gen": "1\n", "imp": "1\n\n5\n"}, {"histogram": True}, "line 3: '5' follows a line without"),
        ({"gen": "1\n", "imp": "1\n1e300\n"}, {"histogram": True}, "line 2: .* takes the histogram past"),
        ({}, {}, "Name a score file"),
    ],
)
def test_bad_input_gets_a_message_and_writes_nothing(tmp_path, files, options, message):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(UserError, match=message):
        evaluated(tmp_path, *(tmp_path / name for name in files), **options)
    assert not (tmp_path / "out").exists()
