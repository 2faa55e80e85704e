"""Opens a study: in memory, in Optuna's journal file, or in a database that workers share."""

from __future__ import annotations

import os
import re
import socket
import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote

import optuna
from optuna.storages import BaseStorage, RDBStorage
from optuna.trial import TrialState

from tiler.ir.chip import Chip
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
def quieten_optuna() -> Iterator[None]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.CRITICAL)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
            warnings.filterwarnings("ignore", module="optuna|tiler.search.tuning")
            yield
    finally:
        optuna.logging.set_verbosity(verbosity)


@contextmanager
def opened(
    identity: Mapping[str, Any],
    settings: Settings,
    sampler: Any = None,
    defaults: Mapping[str, Any] | None = None,
) -> Iterator[optuna.Study]:
    """A storage's failure, then or later, becomes an InputError with no password in it.

    A stored study must have the same `identity`. An option of the shape that is newer than the
    study counts as having its value in `defaults`.
    """
    place = settings.storage
    try:
        study = optuna.create_study(
            storage=None if place is None else _storage(place, settings.heartbeat),
            sampler=sampler,
            study_name=settings.study,
            directions=["minimize", "minimize"] if settings.pareto else ["minimize"],
            load_if_exists=True,
        )
        _identify(study, identity, settings, defaults or {})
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


def describe_chip(chip: Chip) -> dict[str, Any]:
    sizes = [chip.cores, *(memory.capacity for memory in chip.memories.values())]
    return {"chip": chip.name, "chip size": sizes if chip.file else []}


def describe_problem(problem: Problem) -> dict[str, Any]:
    return {
        "op": problem.operator.name,
        "kernel file": problem.operator.digest,
        **describe_chip(problem.chip),
        "shape": problem.shape,
        "pins": dict(problem.pins),
        "cache": problem.cache,
        "reserve": problem.reserve,
        "policy": problem.policy,
    }


def _identify(
    study: optuna.Study,
    identity: Mapping[str, Any],
    settings: Settings,
    defaults: Mapping[str, Any],
) -> None:
    mine: dict[str, Any] = {
        "format": FORMAT,
        **identity,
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
            was = {**defaults, **was}
            differing = (n for n in (*value, *was) if (was.get(n) or 0) != (value.get(n) or 0))
            key = next(differing, "")
            was, value = was.get(key), value.get(key)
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
