"""A simulated controller, the real collector and a real store, joined up for tests."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sysconfig
import time
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace
from unittest import mock
from urllib.parse import parse_qsl, urlsplit

import pytest

from analysis.answers.context import Context
from analysis.questions import QUESTIONS
from analysis.vendors import find_vendor
from collector.poller import Poller
from collector.settings import ControllerSettings
from mcp_server.replies import USUAL_CHARACTERS, render
from simulator.server import Request, Response
from store.reading.reader import Reader
from store.reading.sql_worker import SqlWorker
from store.writing.writer import Writer

START = datetime(2026, 3, 2, 12, tzinfo=UTC)
URL = "https://controller.test"
PROGRAM = str(Path(sysconfig.get_path("scripts")) / "yesternet")
# CI installs the wheel outside the checkout, and has the demo run from there.
DEMO_PROGRAM = os.environ.get("YESTERNET_DEMO_PROGRAM", PROGRAM)
DUCKDB = str(Path(sysconfig.get_path("scripts")) / "duckdb")
VENDORS = Path(os.environ.get("YESTERNET_RECORDINGS") or Path(__file__).parents[2] / "shared" / "vendors")
RECORDINGS = VENDORS / "unifi" / "data"

# `make faults` runs the fault tests at length.
IS_LONG = "YESTERNET_LONG" in os.environ

needs_recordings = pytest.mark.skipif(not RECORDINGS.exists(), reason="the vendor recordings are not here")


def needs_program(name):
    """CI installs it, and must not pass without it."""
    return pytest.mark.skipif(not shutil.which(name) and "CI" not in os.environ, reason=f"{name} is not installed")


def recording(name):
    return json.loads((RECORDINGS / name).read_text())


def rows(data):
    return Response.json({"meta": {"rc": "ok"}, "data": data})


def api_error(status, code):
    return Response.json({"meta": {"rc": "error", "msg": f"api.err.{code}"}, "data": []}, status)


def raising(error):
    def answer(request):
        raise error

    return answer


def places(value):
    """Every holder and key inside a JSON value, for a test to damage."""
    children = list(value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ())
    return [found for key, child in children for found in [(value, key), *places(child)]]


def wait_for(condition):
    for _ in range(600):
        if condition():
            return True
        time.sleep(0.1)
    return False


@contextlib.contextmanager
def http_server(options, token):
    """`yesternet serve --http`, on a free port of loopback."""
    command = [PROGRAM, *options, "serve", "--http", "--port", "0"]
    environment = os.environ | {"YESTERNET_HTTP_TOKEN": token}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield SimpleNamespace(url=json.loads(process.stderr.readline())["url"], process=process)
        finally:
            process.terminate()


def route(http, app, url=URL):
    """Have `responses` answer for the app."""

    def answer(sent):
        parts = urlsplit(sent.url)
        reply = app(Request(sent.method, parts.path, dict(parse_qsl(parts.query)), sent.headers, sent.body or b""))
        return reply.status, reply.headers, reply.body

    for method in ("GET", "POST"):
        http.add_callback(method, re.compile(re.escape(url) + "/.*"), answer)


class StoreRig:
    """A real store, with its writer and its readers."""

    def __init__(self, folder, clock, **writer_options):
        self._folder, self.clock, self._writer_options = folder, clock, writer_options
        self.writer = Writer(folder, **writer_options)
        self._reader = Reader(folder)
        self._worker = SqlWorker(folder)
        self._is_publish_due = False

    def publish_before_reading(self):
        """Have the store published when a test next looks at it. Most polls are never looked at, and it is slow."""
        self._is_publish_due = True

    @property
    def folder(self):
        self._publish_if_due()
        return self._folder

    @property
    def reader(self):
        self._publish_if_due()
        return self._reader

    @property
    def worker(self):
        self._publish_if_due()
        return self._worker

    def _publish_if_due(self):
        if self._is_publish_due:
            self._is_publish_due = False
            self.writer.publish()

    def close(self):
        with self._reader, self._worker:
            self.writer.close()

    def restart(self, **writer_options):
        # A writer publishes when it opens the store.
        self._is_publish_due = False
        self.writer.close()
        self.writer = Writer(self._folder, **self._writer_options | writer_options)

    def sql(self, query, *parameters):
        return self.reader.snapshot().rows(query, parameters)

    def one(self, query, *parameters):
        [row] = self.sql(query, *parameters)
        return row[0] if len(row) == 1 else row

    def changes(self, where="true"):
        return self.sql(
            f"SELECT kind, name, coalesce(field, op), old_value, new_value FROM change WHERE {where} "
            "ORDER BY observed_at, kind, name, field"
        )

    def status_of(self, kind):
        return self.one("SELECT DISTINCT status, error FROM feed WHERE kind = ?", kind)

    def context(self):
        return Context(self.reader, self.worker, self.clock.now(), find_vendor)

    def answer(self, question, /, **arguments):
        return QUESTIONS[question].ask(replace(self.context(), default_rows=100), arguments)

    def ask(self, question, /, **arguments):
        """The text that a model would read."""
        return render(self.answer(question, **arguments), self.clock.now(), USUAL_CHARACTERS)

    def everything(self):
        """Every value in every table, as text."""
        tables = self.sql("SELECT schema_name, table_name FROM duckdb_tables()")
        return repr([self.sql(f"FROM {schema}.{table}") for schema, table in tables])


class CollectorRig(StoreRig):
    def __init__(self, folder, clock, product, api_key, **settings):
        # A writer publishes as it opens the store, which would be a tenth of each test's time.
        with mock.patch.object(Writer, "_publish"):
            super().__init__(folder, clock)
        self.publish_before_reading()
        self._product, self._api_key = product, api_key
        self.configure(**settings)

    def configure(self, **settings):
        has_credentials = {"api_key", "username", "token"} & settings.keys()
        self._settings = {"type": self._product, "url": URL} | ({} if has_credentials else {"api_key": self._api_key})
        self._settings |= settings
        checked = ControllerSettings.model_validate(self._settings)
        self.poller = Poller("home", checked, checked.credentials(), self.writer, self.clock)

    def restart(self, **writer_options):
        super().restart(**writer_options)
        self.configure(**self._settings)

    def close(self):
        self.poller.close()
        super().close()

    def poll(self, minutes=5):
        """Returns when the poll started."""
        self.clock.advance(minutes=minutes)
        started_at = self.clock.now()
        self.result = self.poller.poll()
        self.publish_before_reading()
        return started_at


class Rig(CollectorRig):
    """For UniFi."""

    def __init__(self, folder, clock, console, **settings):
        self.console, self.site = console, console.sites[0]
        super().__init__(folder, clock, "unifi", console.api_key, **settings)

    def use_password(self, **settings):
        self.configure(**{"username": self.console.username, "password": self.console.password} | settings)

    def row(self, collection, name):
        return self.site.named(getattr(self.site, collection), name)

    def rewrite(self, path, edit):
        """Serve what the console would, after `edit` has had the rows."""

        def answer(request):
            override = self.console.overrides.pop(path)
            payload = json.loads(self.console(request).body)
            self.console.overrides[path] = override
            edit(payload["data"] if isinstance(payload, dict) and "data" in payload else payload)
            return Response.json(payload)

        self.console.overrides[path] = answer
