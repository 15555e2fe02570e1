import pytest

from bot.config import Config, HttpConfig
from bot.services.doctor.slack_checks import check_config


@pytest.mark.parametrize(("name", "warns"), [("token", False), ("tokne", True)])
def test_a_token_file_that_cannot_be_read(tmp_path, name, warns):
    (tmp_path / "token").write_text("open")

    checks = check_config(Config(http=HttpConfig(metrics_token_file=str(tmp_path / name))))

    assert any("names no workload" in each.found for each in checks) is warns
