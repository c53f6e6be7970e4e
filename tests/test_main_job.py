"""The main job through real processes: the command, a web server and a Celery worker."""

import json

import psutil

from surveys.formats.writing import write_table
from tests.browsing import open_page, sign_in, wait_for_figures
from tests.corridor import corridor
from tests.installation import wait_for
from tests.plan_canvas import wait_for_markers


def test_a_survey_is_imported_scored_and_served(installation):
    do_the_main_job(installation)


def do_the_main_job(installation):
    for name, day in (("calibration", "2024-03-01"), ("check", "2024-03-08")):
        (installation.folder / f"{name}.csv").write_bytes(write_table(corridor(day)))
        installation.invrss("import", f"{name}.csv", "--site", "hq", "--purpose", name)
    installation.start()

    scan = corridor("2024-03-20", points=["Lab"]).mapping(0)
    status, answer = installation.call("/api/v1/sites/hq/locate", installation.key("hq", "locate"), {"scans": [scan]})
    assert (status, answer["status"], answer["estimate"]["point"]) == (200, "located", "Lab")
    [result] = installation.call("/api/v1/sites/hq/accuracy", installation.key("hq", "read"))[1]["results"]
    assert (result["date"], result["scans"], result["correct"]) == ("2024-03-08", 60, 60)

    family = installation.family()
    installation.stop()
    assert installation.process.returncode == 0
    assert not psutil.wait_procs(family, timeout=10)[1]
    assert "Traceback" not in installation.log.read_text()


def test_commands_that_work_on_files_leave_the_data_folder_alone(installation):
    (installation.folder / "scans.csv").write_bytes(write_table(corridor()))
    assert json.loads(installation.invrss("inspect", "scans.csv", "--json").stdout)["scans"] == 60
    answers = installation.invrss("locate", "--calibration", "scans.csv", "--scans", "scans.csv").stdout
    assert len(answers.splitlines()) == 60
    failed = installation.invrss("inspect", "absent.csv", check=False)
    assert (failed.returncode, failed.stdout, len(failed.stderr.splitlines())) == (1, "", 1)
    assert not (installation.folder / "data").exists()


def test_the_worker_builds_the_demo_and_the_printed_password_signs_in(installation):
    installation.start("--demo")
    key = installation.key("demo", "read")
    wait_for(lambda: len(installation.call("/api/v1/sites/demo/accuracy", key)[1]["results"]) == 18)
    with open_page() as page:
        sign_in(page, installation.url, "admin", installation.password)
        page.goto(f"{installation.url}/sites/demo")
        wait_for_figures(page)
        assert "Simulated data" in page.inner_text("main")
        assert page.locator(".chart .plot[data-drawn]").count() >= 1
        page.get_by_role("link", name="Live", exact=True).click()
        wait_for_markers(page, 3, "marker.label.startsWith('Simulated')")
