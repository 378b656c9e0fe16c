"""What the manual shows is run."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from support import (
    PROGRAM,
    REPOSITORY,
    blocks,
    predictions,
    report,
    run,
    table,
    train,
    unsanitized,
    write_table,
)


def follow(page):
    path = f"{PROGRAM.parent}:{os.environ['PATH']}"
    script = "\n".join(blocks(page, "sh"))
    result = subprocess.run(
        ["bash", "-euc", script], env={**os.environ, "PATH": path}, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr


@unsanitized
def test_features_and_time():
    follow("docs/features.md")
    assert {line["item"] for line in table(Path("neighbours.tsv"))} == {"out-tomorrow"}
    assert report("info", "tomorrow.h5")["items"] == report("info", "ratings.csv")["items"] + 2


@unsanitized
def test_the_guide():
    follow("docs/guide.md")
    errors = report("evaluate", "tuned.h5", "parts/test.tsv", "--top 10")
    for lists in (errors, report("evaluate", "clicks.h5", "click-parts/test.tsv")):
        assert not lists["timeless"] and lists["leads"]["ndcg"]["verdict"] == "ahead"
    assert errors["rmse"] < 0.85 * errors["baseline_rmse"]
    assert {line["source"] for line in table(Path("for-zoe.tsv"))} == {"model"}
    assert report("info", "model.h5")["users"] == report("info", "ratings.csv")["users"] + 1


@unsanitized
def test_lists_and_the_recipe_for_faiss():
    follow("docs/lists.md")
    assert len(Path("campaign.csv").read_text().split()) == 501
    pytest.importorskip("faiss")
    names = {}
    [recipe] = blocks("docs/lists.md", "python")
    exec(recipe, names)
    lines = [line.split(",") for line in Path("log.csv").read_text().split()]
    lists = table(run("recommend", "vectors.h5"))
    for user in ("1", "2", "300"):
        seen = {line[1] for line in lines if line[0] == user}
        assert names["best_items"](user, seen) == [x["item"] for x in lists if x["user"] == user]


@unsanitized
def test_adding_ratings():
    follow("docs/adding.md")
    assert report("info", "model.h5")["fingerprint"] == report("info", "all.csv")["fingerprint"]


def test_loading_a_model_in_python(data):
    train(data.train, "model.h5")
    names = {}
    snippet = blocks("docs/formats.md", "python")[0]
    exec(snippet, names)
    pairs = [("7", "3"), ("250", "99")]
    expected = predictions("model.h5", write_table("pairs.tsv", pairs, ("user", "item")))
    assert [names["predict"](*pair) for pair in pairs] == pytest.approx(expected, abs=1e-5)


def test_links_lead_somewhere():
    pages = [REPOSITORY / "README.md", *(REPOSITORY / "docs").glob("*.md")]
    links = [
        page.parent / link
        for page in pages
        for prose in page.read_text().split("```")[::2]
        for link in re.findall(r"\]\((?!http)([^)#]+)", prose)
    ]
    assert len(links) > 10 and [link for link in links if not link.exists()] == []
