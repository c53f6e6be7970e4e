import json
import zipfile
from io import BytesIO

import numpy as np
import pytest
from django.core.management import call_command
from PIL import Image

from guideline import floor_briefs
from invrss_site.errors import InputError
from surveys.places.plan_files import read_plan_files
from tests.surveys.editor.helpers import BASE, attached, picture, words

YAML = "image: /home/robot/map.pgm\nresolution: 5e-2\norigin: [-1.0, -2.0, {}]\nnegate: 0\noccupied_thresh: 0.65\n"


def occupancy_grid():
    """10 m by 5 m, with one post 8 m along and 1 m up."""
    cells = np.full((100, 200), 254, np.uint8)
    cells[78:82, 158:162] = 0
    return b"P5\n# CREATOR: map_saver.cpp 0.050 m/pix\n200 100\n255\n" + cells.tobytes()


def zipped(files):
    with zipfile.ZipFile(saved := BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return saved.getvalue()


def project(**changes):
    def at(x, y, floor="g"):
        return {"floorPlanId": floor, "coord": {"x": x, "y": y}}

    plan = {"width": 400.0, "height": 200.0, "metersPerUnit": 0.1}
    lists = {
        "floorPlans": [
            {"id": "g", "name": "Ground", "imageId": "svg", "bitmapImageId": "a", **plan},
            {"id": "u", "name": "Upper", "imageId": "a", **plan},
        ],
        "buildings": [{"id": "b", "name": "Clinic"}],
        "buildingFloors": [{"id": "f", "floorPlanId": "g", "buildingId": "b"}],
        "wallTypes": [
            {"id": "t", "name": "Wall, Brick", "thickness": 0.3, "attenuationFactor": 33.3},
            {
                "id": "s",
                "name": "Lift",
                "thickness": 0.5,
                "propagationProperties": [{"band": "TWO", "attenuationFactor": 60}],
            },
        ],
        "wallPoints": [
            {"id": str(n), "location": at(*spot)} for n, spot in enumerate([(0, 50), (300, 50), (300, 150)])
        ],
        "wallSegments": [
            {"id": "v", "wallPoints": ["0", "1"], "wallTypeId": "t"},
            {"id": "w", "wallPoints": ["1", "2"], "wallTypeId": "s"},
            {"id": "x", "wallPoints": ["1", "gone"], "wallTypeId": "s"},
        ],
        "accessPoints": [
            {"id": "p", "name": "AP-1", "mine": True, "location": at(100, 20)},
            {"id": "q", "name": "Next door", "mine": False, "location": at(1, 1)},
            {"id": "r", "name": "Not placed", "mine": True},
        ],
        "measuredRadios": [{"id": "m", "accessPointId": "p", "accessPointMeasurementIds": ["n"]}],
        "accessPointMeasurements": [{"id": "n", "mac": "02:AA:00:00:00:01"}],
    } | changes
    files = {f"{kind}.json": json.dumps({kind: records}) for kind, records in lists.items()}
    return zipped(files | {"image-svg": "<svg/>", "image-a": picture()})


@pytest.mark.parametrize(
    ("yaw", "post"), [("0.0", (7, -1)), ("-nan", (7, -1)), ("1.5707963", (-2, 6)), ("0.6435", (4.8, 3.6))]
)
def test_a_ros_map_keeps_the_robots_metres(yaw, post):
    [floor] = read_plan_files({"lab.yaml": YAML.format(yaw).encode(), "map.pgm": occupancy_grid()}, 1)
    left, bottom, right, top = floor.extent
    down, across = np.argwhere(np.array(Image.open(BytesIO(floor.picture.png)).convert("L")) < 100).mean(axis=0) + 0.5
    found = left + across / floor.picture.width * (right - left), top - down / floor.picture.height * (top - bottom)
    assert found == pytest.approx(post, abs=0.03)


def test_a_ros_map_is_added_from_its_two_files_or_their_zip(site, owner):
    files = {"lab.yaml": YAML.format(0), "map.pgm": occupancy_grid()}
    owner.post(f"{BASE}/floors", {"plan": [attached(content, name) for name, content in files.items()]})
    owner.post(f"{BASE}/floors", {"name": "2", "plan": attached(zipped(files), "map.zip")})
    assert {floor.name: floor.extent for floor in site.floors.all()} == dict.fromkeys(["lab", "2"], (-1, -2, 9, 3))


def test_an_ekahau_project_gives_floors_walls_and_access_points(site, owner, tmp_path):
    page = words(owner.post(f"{BASE}/floors", {"plan": attached(project(), "clinic.esx")}, follow=True))
    assert "Ground, in Clinic, has a plan of 40.0 m by 20.0 m, 2 walls and 1 access point. Upper has a plan" in page
    (tmp_path / "again.esx").write_bytes(project())
    call_command("floor", "--site", "office", "--floor", "ground", "--plan", str(tmp_path / "again.esx"))
    ground = site.floors.get(name="Ground")
    assert list(ground.access_points.values_list("name", "x", "y", "sources__label")) == [
        ("AP-1", 10, 18, "02:aa:00:00:00:01")
    ]
    assert floor_briefs.known_walls(ground) == [[0, 15, 30, 15, "brick"], [30, 15, 30, 5, "metal"]]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"lab.yaml": YAML.format(0).encode()}, "needs its picture, map.pgm"),
        ({"lab.yaml": b"- a list", "map.pgm": b""}, "is no ROS map"),
        ({"lab.yaml": YAML.format(0).encode(), "map.pgm": b"P5\n9 9\n255\n"}, "damaged"),
        ({"a.png": b"", "b.png": b""}, "Choose one picture"),
        ({"a.esx": b"PK\x03\x04 cut short"}, "cannot be opened"),
        ({"a.esx": zipped({"project.xml": ""})}, "Ekahau 9 or older"),
        ({"a.esx": project(floorPlans=[{"id": "g", "name": "G", "imageId": "a"}])}, "has no scale"),
        ({"a.esx": project(wallSegments=[{"id": "v"}])}, "damaged"),
    ],
)
def test_a_bad_plan_file_is_refused_with_its_cause(files, cause):
    with pytest.raises(InputError, match=cause):
        read_plan_files(files, 1)
