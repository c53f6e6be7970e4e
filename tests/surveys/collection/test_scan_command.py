import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from invrss_site.accounts.keys import create_key
from surveys.collection.scanner import portable, sending, spool
from surveys.collection.sessions import close_session
from surveys.formats.reading import read_survey
from surveys.formats.writing import write_table
from surveys.models import Scan, Session
from surveys.scan_store import load_scans
from tests.corridor import corridor
from tests.installation import wait_for
from tests.surveys.collection.stand_ins import FORMATS, frozen, install, levels

FIRST = ("--purpose", "calibration", "--point", "Lobby")


@pytest.fixture
def scan(site, live_server, tmp_path, monkeypatch):
    """Runs the command against a server, with only the stand-ins to scan with."""
    settings = {
        "INVRSS_SERVER": live_server.url,
        "INVRSS_SITE": "office",
        "INVRSS_KEY": create_key(site, "survey", "t"),
    }
    for name, value in (settings | {"PATH": str(tmp_path / "bin"), "no_proxy": "*"}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(portable, "AIRPORT_FOLDER", str(tmp_path / "bin"))

    def run(*arguments):
        out = StringIO()
        common = ("--spool", tmp_path / "spool", "--pause", 0, "--scans", 3)
        call_command("scan", *map(str, (*common, *arguments)), stdout=out, stderr=out)
        return out.getvalue()

    return run


@pytest.fixture
def iw(tmp_path):
    return install(tmp_path / "bin", "iw", range(12))


@pytest.fixture
def portal():
    """A guest network's gateway, which answers everything with `status` and a page, and counts any GET."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(server.status)
            self.send_header("Location", "/sign-in")
            self.end_headers()
            self.wfile.write(b"<p>Sign in</p>")

        def do_GET(self):
            server.followed = True

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.status, server.followed = f"http://127.0.0.1:{server.server_port}", 503, False
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def stored():
    scans = load_scans(list(Session.objects.order_by("pk")))
    return [scans.mapping(index) for index in range(len(scans))]


@pytest.mark.parametrize("tool", FORMATS)
def test_each_tool_is_found_and_read_and_its_cached_results_are_skipped(scan, site, tmp_path, tool, capsys):
    install(tmp_path / "bin", tool, [0, 0, 1, 1, 1, 2, 3])
    said = scan(*FIRST, "--close")
    # What a tool that cannot start a scan lists first may be from anywhere.
    runs = (1, 2, 3) if tool in ("iwlist", "netsh", "termux") else (0, 1, 2)
    assert stored() == [pytest.approx(levels(run), abs=0.31) for run in runs]
    session = Session.objects.get()
    assert (session.is_open, session.dated, session.approximate) == (False, True, tool in ("nmcli", "netsh"))
    assert set(site.sources.values_list("ssid", flat=True)) == {"Guest"}
    warnings = capsys.readouterr().err
    assert "percent" in warnings.lower() if session.approximate else not warnings
    assert "Scan 3 of 3" in said and not list(tmp_path.glob("spool/survey-*"))


def test_points_join_one_session_and_the_last_points_scan_is_not_counted_at_the_next(scan, tmp_path):
    calls = install(tmp_path / "bin", "iw", [0, 1, 2, 2, 3, 4, 5])
    assert "Lobby, a new point: 3 scans" in scan(*FIRST, "--quiet", "--x", -3.5, "--y", 2)
    scan("--point", "Lab")
    with pytest.raises(CommandError, match="End it first"):
        scan("--point", "Lab", "--purpose", "check")
    assert "with 6 scans" in scan("--close")
    assert stored() == list(map(levels, range(6)))
    assert Session.objects.get().quiet and Scan.objects.first().point.x == -3.5
    assert "dev wlan0 scan flush" in calls.read_text()


@pytest.mark.parametrize("status", [200, 302, 503])
def test_scans_wait_on_disk_until_the_server_has_them(scan, iw, portal, status):
    portal.status = status
    assert "3 scans wait" in scan(*FIRST, "--server", portal.url)
    with pytest.raises(CommandError, match="6 scans wait"):
        scan("--point", "Lab", "--close", "--server", portal.url)
    scan("--point", "Lab", "--purpose", "check")
    assert list(Session.objects.order_by("pk").values_list("purpose", "scan_count", "is_open")) == [
        ("calibration", 6, False),
        ("check", 3, True),
    ]
    assert not portal.followed


@pytest.mark.parametrize("lost", ["id", "added"])
def test_a_lost_answer_stores_nothing_twice(scan, iw, monkeypatch, lost):
    post = sending.Server.post

    def post_and_lose(self, path, body, expected, *more):
        answer = post(self, path, body, expected, *more)
        if expected == lost:
            raise portable.Unreachable("Timed out.")
        return answer

    with monkeypatch.context() as patch:
        patch.setattr(sending.Server, "post", post_and_lose)
        assert "3 scans wait" in scan(*FIRST)
    scan("--close")
    assert Session.objects.get().scan_count == 3


def test_a_session_that_the_server_closed_is_continued_but_not_days_later(scan, iw, monkeypatch):
    scan(*FIRST)
    close_session(Session.objects.get(), "test")
    scan("--point", "Lab")
    monkeypatch.setattr(spool, "SURVEY_BREAK_SECONDS", -1)
    scan(*FIRST, "--close")
    first, second, third = Session.objects.order_by("pk")
    assert first.batch == second.batch != third.batch and not second.is_open


def test_a_wrong_key_is_found_before_scanning(scan, site, iw):
    for key, cause in ((create_key(site, "read", "test"), "scope"), ("invrss0", "unknown")):
        with pytest.raises(CommandError, match=cause) as refusal:
            scan(*FIRST, "--key", key)
        assert key not in str(refusal.value)
    assert "scan" not in iw.read_text()


def test_refused_scans_become_a_table_and_hold_up_no_others(scan, site, iw, tmp_path):
    for name in "12":
        site.floors.create(name=name)
    with pytest.raises(CommandError, match="names no floor"):
        scan(*FIRST)
    [table] = tmp_path.glob("spool/refused/*.csv")
    assert read_survey(table).scans.mapping(2) == levels(2)
    scan("--point", "Lab", "--floor", "2")
    assert Scan.objects.count() == 3


@pytest.mark.parametrize(("runs", "cause"), [([0, None, 1, None], "not permitted.*root"), ([0, 1], "no new scan")])
def test_a_tool_that_fails_or_sticks_is_reported_and_its_good_scans_are_kept(scan, tmp_path, runs, cause):
    install(tmp_path / "bin", "iw", runs)
    with pytest.raises(CommandError, match=cause):
        scan(*FIRST, "--close", "--patience", 60 if None in runs else 0)
    assert stored()[0] == levels(0) and Session.objects.get().is_open


@pytest.mark.parametrize("sources", [4, 7])
def test_nmcli_that_is_denied_a_rescan_stores_nothing(scan, tmp_path, sources):
    install(tmp_path / "bin", "nmcli", [frozen(run, sources) for run in range(6)])
    with pytest.raises(CommandError, match=r"no new scan.*SSH"):
        scan(*FIRST, "--close", "--patience", 1)
    assert not Scan.objects.exists()


def test_nmclis_old_list_is_left_out_when_the_system_scans_at_last(scan, tmp_path, capsys):
    install(tmp_path / "bin", "nmcli", [*map(frozen, range(5)), 1, 2, 3])
    scan(*FIRST, "--close")
    assert stored() == [pytest.approx(levels(run), abs=0.31) for run in (1, 2, 3)]
    assert "use sudo" in " ".join(capsys.readouterr().err.split())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (FIRST, "no Wi-Fi tool"),
        (("--point", "Lobby"), "--purpose"),
        ((*FIRST, "--x", 1), "--y"),
        ((*FIRST, "--scans", 101), "from 1 to 100"),
        (("--server", "office"), "address"),
        (("--key", "a\nb"), "letters and digits"),
    ],
)
def test_bad_options_are_explained(scan, arguments, cause):
    with pytest.raises(CommandError, match=cause):
        scan(*arguments)


@pytest.mark.faults
def test_the_command_needs_no_data_folder_and_no_key_reaches_the_servers_log(installation, tmp_path):
    (tmp_path / "first.csv").write_bytes(write_table(corridor()))
    installation.invrss("import", "first.csv", "--site", "office", "--purpose", "calibration")
    key = installation.key("office", "survey")
    installation.environment["INVRSS_LOG_LEVEL"] = "info"
    installation.start()
    install(tmp_path / "bin", "iw", range(3))
    laptop = {"INVRSS_DATA_DIR": tmp_path / "unused", "XDG_STATE_HOME": tmp_path / "state", "PATH": tmp_path / "bin"}
    installation.environment |= {name: str(path) for name, path in laptop.items()} | {
        "INVRSS_KEY": key,
        "no_proxy": "*",
    }
    arguments = ("--server", installation.url, "--site", "office", "--scans", 3, "--pause", 0, "--close")
    assert "Closed session 2" in installation.invrss("scan", *arguments, "--purpose", "check", "--point", "lab").stdout
    assert not (tmp_path / "unused").exists()
    assert not any(key in path.read_text() for path in (tmp_path / "state").rglob("*.json"))
    verdict = wait_for(lambda: installation.call("/api/v1/sites/office/sessions/2/verdict", key)[1]["verdict"])
    assert verdict["points"] == [{"floor": "1", "point": "Lab", "distinct_scans": 3}]

    # FIND3's clients also put the family in addresses, where a refusal must not log it.
    assert installation.call("/data", body={"f": key, "l": "lab", "s": {"wifi": levels(0)}})[1]["success"]
    for path, status in ((f"/api/v1/location/{key}/phone", 403), (f"/ws?family={key}", 405)):
        assert installation.call(path, body={})[0] == status
    installation.stop()
    assert "/data" in (log := installation.log.read_text()) and key not in log
