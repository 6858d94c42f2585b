import json
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from periopipe import Experiment, UserError, open_run
from periopipe.features.descriptors import DESCRIPTORS
from periopipe.scheduling.history import History
from periopipe.scheduling.regressions import Move, Regression
from periopipe.scheduling.reprocessing import Regressed, load_scheduled, reprocess
from tests.operations.helpers import PERIOPIPE, ROOT, computed, figures, wait_until, write_manifest


@pytest.fixture
def nightly(eyes, scheduler, tmp_path):
    """Writes the experiment, and the rows that its source has tonight."""

    def nightly(table=eyes.table, **settings):
        write_manifest(table, tmp_path / "next.csv").replace(tmp_path / "list.csv")
        written = {"source": "list.csv", "methods": "miller", "cache": "cache", "scheduler": scheduler}
        (tmp_path / "next.yaml").write_text(json.dumps(written | settings))
        return str((tmp_path / "next.yaml").replace(tmp_path / "nightly.yaml"))

    return nightly


@pytest.fixture
def home(tmp_path):
    return tmp_path / "periopipe-runs/nightly"


def test_a_run_follows_the_images_and_the_methods(eyes, nightly, home, undisturbed, monkeypatch):
    before = eyes.table.drop(index=7)
    before.loc[3, "left_eye_x"] += 1
    first = reprocess(load_scheduled(nightly(before)))
    assert first.result.changes == {"added": 47, "changed": 0, "removed": 0}

    second = reprocess(load_scheduled(nightly()))
    assert second.result.changes == {"added": 1, "changed": 1, "removed": 0}
    assert second.result.compared_with == first.result.name and not second.result.changed_methods
    assert computed(open_run(home / "latest")) == {"locate": 2, "extract": 2, "match": 47 + 46}
    assert figures(home / "latest") == undisturbed
    eer, earlier = second.result.moves[0], open_run(first.folder).metrics["methods"]["miller"]
    assert (eer.before, eer.interval) == (earlier["eer"], earlier["eer_ci"])
    assert eer.now == undisturbed["methods"]["miller"]["eer"] != eer.before

    files = set(home.rglob("*"))
    assert not reprocess(load_scheduled(nightly())).is_news and set(home.rglob("*")) == files

    lbp = DESCRIPTORS.load("lbp")
    monkeypatch.setattr(lbp, "version", lbp.version + 1)
    third = reprocess(load_scheduled(nightly(eyes.table[:-1])))
    assert third.result.changed_methods == ["miller"] and third.result.changes["removed"] == 1
    assert computed(open_run(third.folder)) == {"locate": 0, "extract": 47, "match": 47 * 46 // 2}
    assert len(list((home / "history").iterdir())) == 3


def test_a_regression_fails_the_run_and_is_held_back(eyes, nightly, home):
    rules = [{"figure": "eer", "beyond_interval": True}]
    good = reprocess(load_scheduled(nightly(regressions=rules)))
    mislabelled = eyes.table.assign(subject=[f"p{row % 12}" for row in range(48)])
    experiment = load_scheduled(nightly(mislabelled, regressions=rules))
    for _ in range(2):
        bad = reprocess(experiment)
        with pytest.raises(Regressed, match=r"eer of miller went from .* beyond its 95% interval"):
            bad.raise_regressions()
        assert History(home).latest() == good.result and str((home / "latest").resolve()) == good.folder
    assert bad.table()[0][-1] == "worse, beyond its interval"
    reprocess(experiment, accept=True).raise_regressions()
    assert str((home / "latest").resolve()) == bad.folder and len(list((home / "runs").iterdir())) == 2


def test_a_new_rule_judges_the_published_result_until_that_is_accepted(eyes, nightly, home):
    mislabelled = eyes.table.assign(subject=[f"p{row % 12}" for row in range(48)])

    def judge(*limits, **options):
        rules = [{"figure": "eer", "worse_than": limit} for limit in limits]
        reprocess(load_scheduled(nightly(mislabelled, regressions=rules)), **options).raise_regressions()

    judge(0.02, accept=True)
    judge(0.02, 0.99)
    for _ in range(2):
        with pytest.raises(Regressed, match=r"published result .*: eer of miller is [^;]* limit of 0\.01\. "):
            judge(0.02, 0.01)
    judge(0.01, accept=True)
    judge(0.02, 0.01)
    assert [(home / "latest").resolve()] == list((home / "runs").iterdir())


@pytest.mark.parametrize(
    ("rule", "move", "breached"),
    [
        ({"worse_than": 0.1}, ("eer", 0.11), True),
        ({"worse_than": 0.1}, ("eer", 0.1), False),
        ({"worse_than": 0.1}, ("eer", None), True),
        ({"worse_than": 0.1, "method": "other"}, ("eer", 0.5), False),
        ({"figure": "rank1", "worse_than": 0.9}, ("rank1", 0.8), True),
        ({"figure": "rank1", "worse_by": 0.05}, ("rank1", 0.9, 0.8), False),
        ({"figure": "rank1", "worse_by": 0.05}, ("rank1", 0.8, 0.9), True),
        ({"worse_by": 0.05}, ("eer", 0.9), False),
        ({"beyond_interval": True}, ("eer", 0.01, 0.1, [0.05, 0.2]), False),
        ({"beyond_interval": True}, ("eer", 0.19, 0.1, [0.05, 0.2]), False),
    ],
)
def test_rules(rule, move, breached):
    assert bool(list(Regression(**rule).breaches([Move("miller", *move)]))) == breached


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"figure": "eer"}, "give worse_than"),
        ({"worse_than": 5}, "is a fraction"),
        ({"figure": "fnmr_at_fmr/0.5", "worse_by": 0}, "Choose from: .*fnmr_at_fmr/0.01"),
        ({"method": "miler", "worse_by": 0}, "Did you mean 'miller'"),
    ],
)
def test_a_rule_that_could_never_fire_is_refused(rule, message, tmp_path):
    with pytest.raises(UserError, match=message):
        Experiment.load(tmp_path, methods="miller", regressions=[rule])


def test_overlapping_runs_publish_once(nightly, home, undisturbed):
    with ThreadPoolExecutor(2) as pool:
        outcomes = list(pool.map(reprocess, [load_scheduled(nightly())] * 2))
    assert sorted(outcome.is_news for outcome in outcomes) == [False, True]
    assert figures(home / "latest") == undisturbed and len(list((home / "runs").iterdir())) == 1


def test_a_schedule_needs_no_set_up_and_picks_up_a_new_image(eyes, nightly, home, undisturbed, start):
    first = reprocess(load_scheduled(nightly(eyes.table[1:])))
    experiment = nightly()
    served = start(
        *PERIOPIPE, "schedule", experiment, "--cron", "* * * * * */5", PREFECT_RUNNER_POLL_FREQUENCY="1"
    )
    served.until(lambda: History(home).latest() != first.result)
    assert computed(open_run(home / "latest"))["locate"] == 1 and figures(home / "latest") == undisturbed
    served.until(lambda: "Samples: 1 added" in served.output())
    listening = [
        each.laddr.ip for one in served.family() for each in one.net_connections() if each.status == "LISTEN"
    ]
    assert set(listening) == {"127.0.0.1"}
    served.send_signal(signal.SIGTERM)
    served.wait(120)
    wait_until(lambda: not served.family(), 30)


def test_prefect_yaml_deploys_to_an_existing_server(nightly, home, services, undisturbed, start, tmp_path):
    shutil.copy(ROOT / "prefect.yaml", tmp_path)
    settings = services.environment | {"PERIOPIPE_EXPERIMENT": nightly(), "PREFECT_WORKER_QUERY_SECONDS": "1"}
    worker = start("prefect", "worker", "start", "--type=process", "--pool=periopipe", **settings)
    login = tuple(settings["PREFECT_API_AUTH_STRING"].split(":"))
    with httpx.Client(base_url=settings["PREFECT_API_URL"], auth=login, timeout=60, trust_env=False) as api:
        worker.until(lambda: api.get("/work_pools/periopipe").is_success)
        start("prefect", "--no-prompt", "deploy", "--all", **settings).succeeds()
        deployment = api.get("/deployments/name/periopipe-reprocess/nightly").json()
        assert deployment["schedules"][0]["schedule"]["cron"] == "0 5 * * *"
        run = api.post(f"/deployments/{deployment['id']}/create_flow_run", json={}).json()["id"]
        ended = {"COMPLETED", "FAILED", "CRASHED"}
        states = worker.until(lambda: ended & {api.get(f"/flow_runs/{run}").json()["state_type"]})
        assert states == {"COMPLETED"}, worker.output()
        ours = {"artifacts": {"flow_run_id": {"any_": [run]}}}
        artifacts = {each["key"]: each["data"] for each in api.post("/artifacts/filter", json=ours).json()}
    assert figures(home / "latest") == undisturbed
    assert (
        json.loads(artifacts["periopipe-nightly-figures"])[0]["Now"]
        == f"{undisturbed['methods']['miller']['eer']:.2%}"
    )
    assert (home / "latest/report.html").resolve().as_uri() in artifacts["periopipe-nightly-report"]
