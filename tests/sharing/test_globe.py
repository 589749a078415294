"""`locate` among latitudes and longitudes."""

import numpy as np
import pandas as pd
import pytest

from regretless import InputError, sharing

DEGREE = 111.195  # km, on a sphere of the Earth's mean radius
PACIFIC = {"lat": [-18.1, -13.8, -21.1, -17.7, -22.3], "lon": [178.4, -171.8, -175.2, 168.3, 166.4]}


def ways(people, sites, distance):
    """By the spherical law of cosines, with a row per site."""
    (a, x), (b, y) = np.radians(people).T[:, None, :], np.radians(sites).T[:, :, None]
    turn = np.arccos(np.cos(x - y))
    angles = np.arccos(np.clip(np.sin(a) * np.sin(b) + np.cos(a) * np.cos(b) * np.cos(turn), -1, 1))
    return 6371.0088 * (np.abs(a - b) + np.cos(a) * turn if distance == "manhattan" else angles)


@pytest.mark.parametrize("titles", [("lat", "lon"), ("homeLatitude", "Home longitude (deg)")])
@pytest.mark.parametrize("step", [1, -1])
def test_the_date_line_is_no_border(titles, step):
    people = pd.DataFrame(dict(zip(titles, PACIFIC.values(), strict=True))).iloc[:, ::step]
    found = sharing.locate(people.assign(age=range(30, 35))).solution
    assert (found.locations.tolist(), found.unit) == ([[-18.1, 178.4][::step]], "km")
    assert found.ratio < 1.01


def test_a_degree_of_longitude_shrinks_towards_the_poles():
    found = sharing.locate(pd.DataFrame({"lat": [60, 60, 61, 60], "lon": [0, 0, 0, 1]})).solution
    assert found.distances == pytest.approx([0, 0, DEGREE, DEGREE / 2], abs=0.01)


@pytest.mark.parametrize("distance", ["euclidean", "manhattan"])
@pytest.mark.parametrize("objective", ["total_distance", "largest_distance"])
@pytest.mark.parametrize("spread", [0.1, 10, 170])
def test_no_site_on_a_grid_betters_the_bound(distance, objective, spread):
    rng, measure = np.random.default_rng(0), np.sum if objective == "total_distance" else np.max
    for count in 1, 2, 5, 8:
        centre = np.array([rng.uniform(-85, 85), 180])
        box = centre + spread * np.mgrid[-1:1:61j, -1:1:61j].reshape(2, -1).T
        box = np.c_[box[:, 0].clip(-90, 90), (box[:, 1] + 180) % 360 - 180]
        people = rng.choice(box, count)
        frame = pd.DataFrame(people, columns=["lat", "lon"])
        result = sharing.locate(frame, objective=objective, distance=distance)
        found, best = result.solution, measure(ways(people, box, distance), axis=1).min()
        assert found.distances == pytest.approx(
            ways(people, found.locations, distance)[0], abs=1e-3
        )
        assert found.value - result.certificate.bound <= best + 1e-3
        if spread <= 10 and distance == "euclidean":
            assert found.optimum >= 0.95 * best - 1e-3


def test_answers_are_checked_on_the_globe(cli, tmp_path):
    people, answer = tmp_path / "people.csv", tmp_path / "site.csv"
    pd.DataFrame(PACIFIC).to_csv(people, index=False)
    code, out, _ = cli("locate", people, "--audit", "--report", tmp_path / "map.html")
    assert (code, "Distance (km)" in out) == (0, True)
    for longitude, wanted in (178.4, 0), (-181.6, 0), (166.4, 1):
        answer.write_text(f"facility,lat,lon\n1,-18.1,{longitude}\n")
        assert cli("verify", people, answer)[0] == wanted


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"lat": PACIFIC["lon"], "lon": PACIFIC["lat"]}, "Swap the two titles"),
        ({"lon": PACIFIC["lon"]}, "date line"),
        ({**PACIFIC, "work_lat": PACIFIC["lat"], "work_lon": PACIFIC["lon"]}, "--columns"),
    ],
)
def test_doubtful_degrees_are_refused(columns, message):
    with pytest.raises(InputError, match=message):
        sharing.locate(pd.DataFrame(columns))
