"""Studies outlive their workers. The PostgreSQL tests need TILER_TEST_POSTGRES, a server's URL."""

import json
import os
import subprocess
import sys
import time
import uuid

import optuna
import pytest
from optuna.storages.journal import JournalFileBackend, JournalStorage

MATMUL = "tune matmul --m 700 --n 900 --k 500 --chip 910b"
# Logs each run. The run with the given number in its folder never ends.
DEVICE = """
echo "$TILER_BLOCK_M $TILER_BLOCK_N" >> runs
[ $(wc -l < runs) = {} ] && touch stuck && sleep 20
sleep 0.1; echo $TILER_BLOCK_M
"""


def start(folder, stuck_at, *options):
    folder.mkdir(exist_ok=True)
    words = [*MATMUL.split(), "--json", "--measure", DEVICE.format(stuck_at), *options]
    return subprocess.Popen(
        [sys.executable, "-m", "tiler", *words], cwd=folder, stdout=subprocess.PIPE
    )


def kill_when_stuck(process, folder):
    while not (folder / "stuck").exists():
        assert process.poll() is None
        time.sleep(0.05)
    process.kill()
    process.communicate()


def check_study(study, trials):
    done = [trial for trial in study.trials if trial.state.name == "COMPLETE"]
    (dead,) = [trial for trial in study.trials if trial.state.name != "COMPLETE"]
    assert len(done) >= trials
    assert all(trial.value == trial.params["BLOCK_M"] for trial in done)
    assert dead.state.name == "FAIL"
    assert dead.params in [trial.params for trial in done if trial.number > dead.number]
    return done


def test_a_journal_resumes_after_a_kill(tmp_path):
    options = ("--trials", "6", "--storage", "study.log")
    kill_when_stuck(start(tmp_path, 4, *options), tmp_path)
    assert json.loads(start(tmp_path, 0, *options).communicate()[0])["trials"] == 6
    runs = (tmp_path / "runs").read_text().splitlines()
    assert (len(runs), runs[3]) == (7, runs[4])
    storage = JournalStorage(JournalFileBackend(str(tmp_path / "study.log")))
    check_study(optuna.load_study(study_name="tiler", storage=storage), 6)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("--m 64", "is for m 700, not 64"),
        ("--set BLOCK_M=16", "is for pins"),
        ("--measure true", "is for times predicted, not measured"),
        ("--pareto", "is for pareto"),
    ],
)
def test_a_study_refuses_to_resume_as_another(cli, tmp_path, change, words):
    assert cli(f"{MATMUL} --trials 2 --storage", tmp_path / "log").status == 0
    status, _, err = cli(f"{MATMUL} --trials 3 {change} --storage", tmp_path / "log")
    assert (status, words in err) == (2, True)
    assert "chip 910b2, not 910b3" in cli(f"{MATMUL}3 --storage", tmp_path / "log").err


def test_a_file_that_is_no_journal_is_left_alone(cli, write):
    notes = write("my notes\n", "notes.txt")
    assert "no Optuna journal" in cli(f"{MATMUL} --storage", notes).err
    assert notes.read_text() == "my notes\n"


@pytest.mark.parametrize(
    "url",
    [
        "postgresql+psycopg://me:hunter2@/db?host={}",
        "postgresql://me@/db?host={}&password=hunter2",
        "postgresql://me:a@hunter2@/db?host={}",
        "postgresql:/me:hunter2@/db?host={}",
        "nosuch://me:hunter2@/db?host={}",
    ],
)
def test_passwords_never_reach_output(cli, tmp_path, url):
    status, out, err = cli(f"{MATMUL} --storage", url.format(tmp_path))
    assert (status, "--storage" in err, "hunter2" in out + err) == (2, True, False)


@pytest.fixture
def database():
    """An empty one, so that the workers also race to make the tables."""
    server = os.environ.get("TILER_TEST_POSTGRES")
    if not server:
        pytest.skip("no PostgreSQL server: set TILER_TEST_POSTGRES to one's URL")
    import sqlalchemy

    name = f"tiler_{uuid.uuid4().hex}"
    engine = sqlalchemy.create_engine(server, isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
        yield engine.url.set(database=name).render_as_string(hide_password=False)
        connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


def test_three_workers_share_a_study_and_one_is_killed(database, tmp_path):
    options = ("--trials", "40", "--storage", database, "--heartbeat", "1")
    folders = [tmp_path / name for name in "abc"]
    doomed, *others = [start(f, 2 * (f.name == "a"), *options) for f in folders]
    kill_when_stuck(doomed, folders[0])
    results = [json.loads(worker.communicate()[0]) for worker in others]
    done = check_study(optuna.load_study(study_name="tiler", storage=database), 40)
    runs = [len((folder / "runs").read_text().splitlines()) for folder in folders]
    assert (runs[0], sum(runs) - 1) == (2, len(done))
    assert min(runs[1:]) > 0
    assert all(result["trials"] >= 40 for result in results)
    assert min(r["measured_us"] for r in results) == min(trial.value for trial in done)


def test_a_wrong_password_is_an_error_that_does_not_show_it(cli, database):
    import sqlalchemy

    url = sqlalchemy.make_url(database).set(username="nobody", password="hunter2")
    status, out, err = cli(f"{MATMUL} --storage", url.render_as_string(hide_password=False))
    assert (status, "nobody" in err, "hunter2" in out + err) == (2, True, False)
