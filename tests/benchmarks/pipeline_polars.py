"""Archive to labelled documents in Polars, for `tests.benchmarks.pipeline`: lazy frames, and no Python for a row."""

import json
import sys
from pathlib import Path

import polars as pl
from polars import col

from tests.benchmarks import ingest

DOCUMENT = ["company", "session"]
STORY = ["altId", *DOCUMENT]
RUN = 5  # words, which a document may not repeat


def items_of(stories, days):
    def instant(text):
        return text.str.to_datetime("%Y-%m-%dT%H:%M:%S%.3fZ", time_unit="us")

    issued = instant(col("versionCreated"))
    known = pl.max_horizontal(issued, instant(col("timestamps").list.first().struct["timestamp"]))
    kind = (
        pl.when(col("messageType") == 7).then(pl.lit("withdrawal"))
        .when(col("urgency") == 1).then(pl.lit("alert"))
        .when(col("messageType").is_in([3, 4])).then(pl.lit("take"))
        .otherwise(pl.lit("story"))
    )  # fmt: skip
    code = pl.element()
    timed = stories.select(
        *("altId", "language", "headline", "body"),
        issued=issued,
        known=known,
        kind=kind,
        day=known.dt.replace_time_zone("UTC").dt.convert_time_zone("America/New_York").dt.date(),
        symbol=col("subjects").list.eval(code.filter(code.str.starts_with("R:")).str.slice(2)),
    )
    roots = code.filter(~code.str.starts_with(".")).str.split(".").list.first()
    return timed.join(days, on="day").with_columns(
        session=pl.when(col("known") < col("cutoff")).then("day").otherwise("next"),
        tagged=col("symbol").list.eval(roots).list.n_unique(),
    )


def standing(items, listings, membership):
    """The mentions of members that were neither withdrawn nor replaced within their session."""
    withdrawals = items.filter(col("kind") == "withdrawal").group_by("altId", "session")
    withdrawals = withdrawals.agg(gone_issued=col("issued").max(), gone_known=col("known").max())
    is_after_withdrawal = (col("issued") > col("gone_issued")) | (
        (col("issued") == col("gone_issued")) & (col("known") > col("gone_known"))
    )
    reissued = col("issued").filter(col("kind") == "story").max().over(STORY)
    return (
        items.filter(col("language") == "en", col("kind") != "withdrawal")
        .explode("symbol")
        .join(listings, on="symbol")
        .filter(col("day").is_between("first_day", "last_day"))
        .join(membership, on="company")
        .filter((col("session") >= col("joined_on")).fill_null(True), (col("session") < col("left_on")).fill_null(True))
        .join(withdrawals, on=["altId", "session"], how="left")
        .filter(is_after_withdrawal.fill_null(True))
        .filter((col("kind") == "alert") | (col("issued") >= reissued).fill_null(True))
        .filter(col("tagged") <= 10)
    )


def relevant(mentions):
    name = pl.format(r"\b(?:(?i:{})|{})\b", "word1", "ticker")
    is_frequent = 100 * col("body").str.count_matches(name) > 2 * col("body").str.count_matches(r"\S*[\pL\d]\S*")
    judged = mentions.with_columns(is_about=col("headline").str.contains(name) | is_frequent)
    return judged.filter(col("is_about") | ((col("kind") == "take") & col("is_about").any().over(STORY)))


def documents_of(mentions, patterns, dropped):
    body = col("body").str.replace_all(patterns["body"], " ").str.replace_all(patterns["imbalance"], "")
    texts = (
        mentions.filter(~col("headline").str.starts_with("NYSE ORDER IMBALANCE"))
        .with_columns(text=col("headline").str.replace_all(patterns["head"], " ") + "\n" + body)
        .group_by(*DOCUMENT, "word1", "word2", "word3")
        .agg(col("text").sort_by("issued", "known", "kind").str.join("\n"))
        .with_row_index("document")
        .collect()
        .lazy()
    )
    words = (
        texts.select("document", "word1", "word2", "word3", word=col("text").str.to_lowercase().str.extract_all(r"\pL{2,}"))
        .explode("word")
        .filter(~col("word").is_in(dropped))
        .with_columns(hash=col("word").hash())
    )  # fmt: skip
    word, document = col("word"), col("document")
    run = pl.struct(document, *(col("hash").shift(-step).alias(f"hash{step}") for step in range(RUN))).hash()
    words = words.with_columns(starts_repeat=(document.shift(1 - RUN) == document) & ~run.is_first_distinct())
    is_repeat = pl.any_horizontal(col("starts_repeat").shift(step).fill_null(False) for step in range(RUN))
    before = pl.when(document.shift() == document).then(word.shift())
    is_name = (
        (word == col("word1"))
        | ((word == col("word2")) & (before == col("word1")))
        | ((word == col("word3")) & (before == col("word2")))
    )
    cleaned = words.filter(~is_repeat & ~is_name.fill_null(False)).group_by("document").agg(text=word.str.join(" "))
    return texts.drop("text").join(cleaned, on="document", how="left").select(*DOCUMENT, col("text").fill_null(""))


def labelled(documents, prices, levels):
    def growth(*series):
        follows = col("number").diff() == 1
        ratio = pl.when(follows).then(col("close") / col("close").shift())
        return ratio.over(*series) if series else ratio

    abnormal = (
        prices.select(*DOCUMENT, "number", stock=growth("company"))
        .join(levels.select("number", market=growth()), on="number")
        .select(*DOCUMENT, "number", own=col("stock") - col("market"))
        .drop_nulls()
    )
    next_day = abnormal.select("company", number=col("number") - 1, forward_return="own")
    value = (col("own") + col("forward_return")) / 2
    label = pl.when(value > 0.01).then(pl.lit("up")).when(value < -0.01).then(pl.lit("down"))
    joined = documents.join(abnormal, on=DOCUMENT).join(next_day, on=["company", "number"])
    return joined.with_columns(value=value, label=label.otherwise(pl.lit("stable")))


def with_polars(pattern, market, out, patterns, dropped):
    tables = {path.stem: pl.scan_parquet(path) for path in Path(market).iterdir()}
    ingest.polars_by_line(tables["listings"].collect()["symbol"].to_list(), pattern, f"{out}-stories")
    days = tables["days"].with_columns(col("cutoff").dt.cast_time_unit("us"))
    items = items_of(pl.scan_parquet(f"{out}-stories/*.parquet"), days)
    mentions = relevant(standing(items, tables["listings"], tables["membership"]))
    labelled(documents_of(mentions, patterns, dropped), tables["prices"], tables["levels"]).sink_parquet(out)


if __name__ == "__main__":
    with_polars(*sys.argv[1:4], *map(json.loads, sys.argv[4:]))
