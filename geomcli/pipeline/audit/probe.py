"""Finds which variations take effect, by probing the chapter's own interpreter."""

import json
import os
from importlib.util import find_spec
from typing import Any, NamedTuple

from geomcli.core.model import Chapter
from geomcli.pipeline.audit.factors import (
    FOREIGN_LOCALE,
    REMEDIES,
    RERUN,
    UNTRIED_REASONS,
    Variation,
    list_variations,
)
from geomcli.pipeline.context import RunContext

NO_EFFECT = "the variation had no effect on the interpreter"


class AuditPlan(NamedTuple):
    factors: list[str]
    variations: list[Variation]  # those that take effect
    untried_reasons: dict[str, str]  # by factor


def apply_variation(chapter: Chapter, variation: Variation) -> Chapter:
    return chapter._replace(env=chapter.env | variation.env, python=variation.python or chapter.python)


def probe_interpreter(context: RunContext, chapter: Chapter) -> dict[str, Any]:
    threadpoolctl = find_spec("threadpoolctl")
    output = context.executors.run_worker_module(
        chapter, "probe", str(threadpoolctl and threadpoolctl.origin)
    )
    return dict(json.loads(output or "{}"))


def provide_foreign_locale(context: RunContext, chapter: Chapter, directory: str) -> dict[str, str]:
    """Return the variables that make FOREIGN_LOCALE available. It is built in `directory` if necessary."""
    if probe_interpreter(context, chapter._replace(env={"LC_ALL": FOREIGN_LOCALE})).get("locale") == ",":
        return {}
    argv = ["localedef", "-i", "de_DE", "-f", "UTF-8", os.path.join(directory, FOREIGN_LOCALE)]
    context.executors.run_tool(chapter, argv)
    return {"LOCPATH": directory}


def create_audit_plan(
    context: RunContext, chapter: Chapter, locale_variables: dict[str, str], pythons: dict[str, str]
) -> AuditPlan:
    baseline = probe_interpreter(context, chapter)
    candidates = list_variations(baseline.get("simd", []), locale_variables, pythons)
    probes = context.scheduler.map(
        lambda variation: probe_interpreter(context, apply_variation(chapter, variation)), candidates
    )
    effective = [
        variation
        for variation, probe in zip(candidates, probes, strict=True)
        # A --python that cannot be probed still runs, so that its failure is reported.
        if (variation.probe_key in probe or variation.python)
        and probe.get(variation.probe_key) != baseline.get(variation.probe_key)
    ]
    factors = list(dict.fromkeys([*REMEDIES, *(variation.factor for variation in candidates)]))
    # Another encoding can reveal a difference, but cannot show that the locale has no effect.
    tried = {RERUN, *(variation.factor for variation in effective if variation.probe_key != "encoding")}
    reasons = {name: UNTRIED_REASONS.get(name, NO_EFFECT) for name in factors if name not in tried}
    return AuditPlan(factors, effective, reasons)
