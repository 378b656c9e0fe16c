"""How a model and an evaluation show in a notebook."""

import html
from collections.abc import Mapping
from typing import Any

import pandas as pd

ERRORS = ("rmse", "mae")
BASELINES = {"most_popular": "most popular", "trending": "trending"}


def html_of(tables: Mapping[str, pd.DataFrame]) -> str:
    """pandas escapes the cells, some of which are the user's own text."""
    return "".join(
        f"<p><b>{html.escape(title)}</b></p>"
        + table.to_html(na_rep="", float_format="{:.4f}".format, header=table.shape[1] > 1)
        for title, table in tables.items()
    )


def model_tables(info: Mapping[str, Any]) -> dict[str, pd.DataFrame]:
    facts = {name: f"{info[name]:,}" for name in ("users", "items", "ratings")}
    facts["values"] = f"{info['lowest']:g} to {info['highest']:g}, mean {info['mean']:.4g}"
    if "latest_time" in info:
        facts["times"] = f"{info['earliest_time']} to {info['latest_time']}"
    for name in "factors", "lambda", "alpha", "links", "half_life", "sweeps_done", "training_error":
        if (value := info.get(name)) is not None:
            facts[name.replace("_", " ")] = f"{value:.4g}" if type(value) is float else str(value)
    return {f"rankfold model: {info['model']}": pd.Series(facts).to_frame()}


def span(interval: list[float] | None) -> str:
    return "{:.4f} to {:.4f}".format(*interval) if interval and None not in interval else ""


def line_of(measures: Mapping[str, Any], name: str) -> dict[str, Any]:
    """One measure beside its baselines."""
    line = {"model": measures[name], "95% interval": span(measures.get("intervals", {}).get(name))}
    if f"baseline_{name}" in measures:
        line["baseline"] = measures[f"baseline_{name}"]
    line |= {
        x: measures[key][name] for key, x in BASELINES.items() if name in measures.get(key, {})
    }
    if lead := measures.get("leads", {}).get(name):
        line |= {"lead": lead["lead"], "verdict": lead["verdict"]}
    return line


class Evaluation(dict[str, Any]):
    """The dict that Model.evaluate() gives."""

    def tables(self) -> dict[str, pd.DataFrame]:
        """The errors, the lists and the segments, as far as they were measured, by their titles."""
        lines = {}
        if "rmse" in self:
            lines[f"Errors in {self['count']:,} ratings"] = {x: line_of(self, x) for x in ERRORS}
        if "ndcg" in self:
            lines[f"Top {self['top']} for {self['ranked_users']:,} users"] = {
                name: line_of(self, name) for name in self["most_popular"]
            }
        for name in "rmse", "ndcg":
            lines[f"{name} by {self.get('segmented_by')}"] = {
                segment["segment"]: {"users": segment.get("users", segment.get("ranked_users"))}
                | line_of(segment, name)
                for segment in self.get("segments", ())
                if name in segment
            }
        return {title: pd.DataFrame.from_dict(x, "index") for title, x in lines.items() if x}

    def _repr_html_(self) -> str:
        return html_of(self.tables())
