"""Opens a study: in memory, in Optuna's journal file, or in a database that workers share."""

from __future__ import annotations

import os
import re
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote

import optuna
from optuna.storages import BaseStorage, RDBStorage
from optuna.trial import TrialState

from tiler.ir.errors import InputError
from tiler.ir.problem import Problem
from tiler.search.tuning.journal import open_journal
from tiler.search.tuning.settings import Settings

FORMAT = 1
RETRIES = 3
"""How often a trial is run again after its worker has died."""


def is_url(storage: str) -> bool:
    return bool(re.search("://|:.*@", storage))


def storage_file(storage: str | None) -> str | None:
    """The journal or the SQLite database. None for a study in memory or on a server."""
    if storage is None or not is_url(storage):
        return storage
    found = re.match(r"sqlite[^:]*:///(?:file:)?([^?]+)", storage)
    return found[1] if found and found[1] != ":memory:" else None


def worker() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


@contextmanager
def opened(problem: Problem, settings: Settings, sampler: Any) -> Iterator[optuna.Study]:
    """A storage's failure, then or later, becomes an InputError with no password in it."""
    place = settings.storage
    try:
        study = optuna.create_study(
            storage=None if place is None else _storage(place, settings.heartbeat),
            sampler=sampler,
            study_name=settings.study,
            directions=["minimize", "minimize"] if settings.pareto else ["minimize"],
            load_if_exists=True,
        )
        _identify(study, problem, settings)
        yield study
    except Exception as error:
        if place is None or not _is_storage_error(error):
            raise
        cause = error.__cause__ or error
        reason = str(getattr(cause, "orig", cause)).strip().partition("\n")[0]
        for secret in re.findall(r"://[^:/]*:(.+)@|password=([^&]+)", place):
            reason = reason.replace("".join(secret), "***").replace(unquote("".join(secret)), "***")
        raise InputError(f"--storage: cannot use {_name(place)}: {reason}") from None


def _is_storage_error(error: Exception) -> bool:
    from sqlalchemy.exc import SQLAlchemyError

    return isinstance(error, OSError | SQLAlchemyError | optuna.exceptions.StorageInternalError)


def _name(place: str) -> str:
    return "the database" if is_url(place) else place


def _storage(place: str, heartbeat: int) -> BaseStorage:
    return _database(place, heartbeat) if is_url(place) else open_journal(place)


def _database(url: str, heartbeat: int) -> BaseStorage:
    from sqlalchemy.engine import make_url
    from sqlalchemy.exc import ArgumentError, IntegrityError, ProgrammingError

    url = re.sub("^postgres(ql)?://", "postgresql+psycopg://", url)
    try:
        if url.count("@") > 1:
            raise ValueError
        make_url(url).get_dialect()
    except (ArgumentError, ValueError):
        raise InputError(
            "--storage: cannot read the URL. Write postgresql+psycopg://USER:PASSWORD@HOST/DATABASE,"
            " with any @ in the password as %40."
        ) from None
    retry = optuna.storages.RetryHeartbeatStaleTrialCallback(max_retry=RETRIES)
    attempts = 5
    while True:
        try:
            return RDBStorage(
                url,
                engine_kwargs={"pool_pre_ping": True},
                heartbeat_interval=heartbeat,
                grace_period=4 * heartbeat,
                heartbeat_stale_trial_callback=retry,
            )
        except ImportError:
            raise InputError(
                "--storage: the database's driver is not installed. For PostgreSQL, install the "
                "`postgres` extra, or: pip install 'psycopg[binary]'"
            ) from None
        except (IntegrityError, ProgrammingError, RuntimeError, AssertionError) as error:
            # Workers that start together race to create the tables.
            if not (attempts := attempts - 1):
                raise OSError(str(error)) from error
            time.sleep(0.5)


def _identify(study: optuna.Study, problem: Problem, settings: Settings) -> None:
    chip = problem.chip
    mine = {
        "format": FORMAT,
        "op": problem.operator.name,
        "kernel file": problem.operator.digest,
        "chip": chip.name,
        "chip size": [chip.cores, *(m.capacity for m in chip.memories.values())]
        if chip.file
        else [],
        "shape": problem.shape,
        "pins": dict(problem.pins),
        "cache": problem.cache,
        "reserve": problem.reserve,
        "policy": problem.policy,
        "times": "predicted" if settings.measure is None else "measured",
        "pareto": settings.pareto,
    }
    stored = study.user_attrs.get("tiler")
    if stored is None and not study.get_trials(deepcopy=False):
        study.set_user_attr("tiler", mine)
        return
    stored = stored or study.user_attrs.get("tiler")
    name = f"the study {settings.study!r} in {_name(settings.storage or '')}"
    fix = "Name another with --study, or use another --storage."
    if not isinstance(stored, dict):
        raise InputError(f"{name} is not tiler's. {fix}")
    if stored.get("format") != FORMAT:
        raise InputError(
            f"{name} is in format {stored.get('format')}, not {FORMAT}. Upgrade tiler."
        )
    for key, value in mine.items():
        was = stored.get(key)
        if key == "shape" and isinstance(was, dict):
            # An option that is newer than the study has its default there.
            was = {**{name: word[1] for name, word in problem.operator.words.items()}, **was}
            key = next((name for name in problem.shape if was.get(name) != problem.shape[name]), "")
            was, value = was.get(key), problem.shape.get(key)
        if was != value:
            raise InputError(f"{name} is for {key} {was}, not {value}. {fix}")


def retry_dead(study: optuna.Study, settings: Settings) -> None:
    """Queues again the trials of workers that have died."""
    if settings.storage is None:
        return
    if is_url(settings.storage):
        optuna.storages.fail_stale_trials(study)
        return
    for trial in study.get_trials(deepcopy=False, states=[TrialState.RUNNING]):
        young = trial.datetime_start and abs(time.time() - trial.datetime_start.timestamp()) < 2
        if not (_alive(trial.user_attrs["worker"]) if "worker" in trial.user_attrs else young):
            study.tell(trial.number, state=TrialState.FAIL, skip_if_finished=True)
            if "tiling" in trial.user_attrs:
                study.enqueue_trial(trial.params)


def _alive(name: str) -> bool:
    """A journal has no heartbeats, and is for the processes of one machine."""
    host, _, process = name.rpartition(":")
    if host != socket.gethostname() or name == worker():
        return False
    try:
        os.kill(int(process), 0)
    except OSError:
        return False
    return True
