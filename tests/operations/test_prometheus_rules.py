"""Equivalence of the example Prometheus rules and the built-in alert thresholds."""

import subprocess
from pathlib import Path

import yaml

from app.operations.metrics import METRICS, MIN_OBSERVATIONS, collect_metrics
from app.operations.prometheus import render_metrics

RULES_PATH = Path(__file__).parents[2] / "examples/prometheus/rules.yml"
FIRING_COUNT_QUERY = 'count(ALERTS{alertstate="firing"}) or vector(0)'


def build_rule_test(series, firing_by_minute):
    return {
        "interval": "1m",
        "input_series": [
            {"series": selector, "values": f"{value} " * 20} for selector, value in series.items()
        ],
        "promql_expr_test": [
            {
                "expr": FIRING_COUNT_QUERY,
                "eval_time": f"{minute}m",
                "exp_samples": [{"value": count}],
            }
            for minute, count in firing_by_minute.items()
        ],
    }


def generate_rule_tests(ratio_metrics):
    yield build_rule_test({'up{job="earmark"}': 0}, {1: 0, 2: 1})
    for name, (_, threshold, minutes, _) in METRICS.items():
        if threshold is None:
            continue
        value_series, observations_series = (
            f"earmark_{name}",
            f'earmark_observations{{measure="{name}"}}',
        )
        above_threshold, pending_counts = threshold + 0.001, {minutes - 1: 0} if minutes else {}
        yield build_rule_test(
            {value_series: threshold, observations_series: MIN_OBSERVATIONS}, {15: 0}
        )
        yield build_rule_test(
            {value_series: above_threshold, observations_series: MIN_OBSERVATIONS},
            pending_counts | {minutes: 1},
        )
        yield build_rule_test(
            {value_series: above_threshold, observations_series: MIN_OBSERVATIONS - 1},
            {15: int(name not in ratio_metrics)},
        )


def test_prometheus_rules_fire_only_above_threshold(environment, find_program, tmp_path):
    samples = collect_metrics()
    ratio_metrics = {sample.name for sample in samples if sample.observation_count is not None}
    assert b'earmark_observations{measure="partial_hold_ratio"} 0' in render_metrics(samples)
    tests_path = tmp_path / "tests.yml"
    tests_path.write_text(
        yaml.safe_dump(
            {"rule_files": [str(RULES_PATH)], "tests": list(generate_rule_tests(ratio_metrics))}
        )
    )
    for subcommand, path in (("check", RULES_PATH), ("test", tests_path)):
        command = [find_program("promtool"), subcommand, "rules", path]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
