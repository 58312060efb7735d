import pytest

from app.config import Scale, load_settings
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
