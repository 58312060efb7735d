import pytest

from app.config import Scale, load_settings, usable_cores
from app.errors import ConfigurationError


def test_a_near_miss_suggests_the_real_name(monkeypatch):
    monkeypatch.setenv("NEXTPICK_RETRAIN_EVRY", "1h")
    with pytest.raises(ConfigurationError, match="Did you mean NEXTPICK_RETRAIN_EVERY"):
        load_settings()


def test_names_that_kubernetes_injects_are_left_alone(monkeypatch):
    for name in ("PORT", "SERVICE_HOST", "API_PORT", "DATABASE_PORT", "PORT_8000_TCP_ADDR", "TEST_DATA"):
        monkeypatch.setenv(f"NEXTPICK_{name}", "x")
    monkeypatch.setenv("NEXTPICK_RATING_SCALE", "-10..10")
    assert load_settings().rating_scale == Scale(-10, 10)


@pytest.mark.parametrize(
    ("name", "value"), [("RATING_SCALE", "5..1"), ("RATING_SCALE", "1-5"), ("MODELS", "{"), ("API_KEY", "my secret")]
)
def test_a_bad_value_names_its_setting_and_is_not_echoed(monkeypatch, name, value):
    monkeypatch.setenv(f"NEXTPICK_{name}", value)
    with pytest.raises(ConfigurationError, match=f"NEXTPICK_{name}") as caught:
        load_settings()
    assert value not in str(caught.value)


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "150000 100000"}, 2),
        ({"cpu.max": "max 100000"}, 8),
        ({"cpu/cpu.cfs_quota_us": "300000", "cpu/cpu.cfs_period_us": "100000"}, 3),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 8),
    ],
)
def test_a_containers_cpu_quota_bounds_the_cores(tmp_path, monkeypatch, files, cores):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(8), raising=False)
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(f"{text}\n")
    assert usable_cores(tmp_path) == cores
