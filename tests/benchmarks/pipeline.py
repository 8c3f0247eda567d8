"""Archive to labelled documents, beside the obvious versions in Polars, DuckDB and PySpark.

    python -m tests.benchmarks.pipeline [--items 7000000] [--folder DIR] [--peers Polars DuckDB PySpark] [--rounds 1]

Each engine is a new process, timed from its start, and all must give the same documents, texts and labels. The peers
are handed the market tables and the patterns, cover only what the synthetic archive holds, compute one measure of six,
ignore figures when they drop repeats, and write no mentions, so the comparison leans their way.
"""

import argparse
import json
import shutil
import tempfile
from pathlib import Path

import pandas as pd

from newsalpha.core.threads import CORES
from newsalpha.corpus.text.boilerplate import _BODY, _HEADLINE, _IMBALANCE
from newsalpha.corpus.text.wordlists import word_list
from tests.benchmarks import ingest

COLUMNS = ["company", "session", "text", "value", "forward_return", "label"]
DROPPED = sorted(word_list("stop-en") | word_list("noise-en"))
PATTERNS = {"head": "|".join(_HEADLINE), "body": "|".join(_BODY), "imbalance": _IMBALANCE}
KIND = """CASE WHEN messageType = 7 THEN 'withdrawal' WHEN urgency = 1 THEN 'alert'
               WHEN messageType IN (3, 4) THEN 'take' ELSE 'story' END"""
# These steps read the same in both dialects.
STANDING = """
    SELECT m.* FROM mentions m
    JOIN membership i ON i.company = m.company
        AND m.session >= coalesce(i.joined_on, DATE '1900-01-01') AND m.session < coalesce(i.left_on, DATE '2100-01-01')
    LEFT JOIN (SELECT story, session, max(issued) AS issued, max(known) AS known FROM items WHERE kind = 'withdrawal' GROUP BY ALL) w
        ON w.story = m.story AND w.session = m.session
    WHERE m.language = 'en' AND m.kind != 'withdrawal' AND (w.issued IS NULL OR (w.issued, w.known) < (m.issued, m.known))"""
LATEST = """
    SELECT * FROM (
        SELECT *, max(CASE WHEN kind = 'story' THEN issued END) OVER (PARTITION BY story, session, company) AS reissued
        FROM standing
    ) WHERE (kind = 'alert' OR reissued IS NULL OR issued >= reissued) AND tagged <= 10"""
RELEVANT = """
    SELECT * FROM (
        SELECT *, bool_or(is_about) OVER (PARTITION BY story, session, company) AS story_is_about FROM judged
    ) WHERE is_about OR kind = 'take' AND story_is_about"""
LABELLED = """
    WITH abnormal AS (
        SELECT p.company, p.session, p.number, p.close / q.close - i.close / j.close AS r
        FROM prices p JOIN prices q ON q.company = p.company AND q.number = p.number - 1
        JOIN levels i ON i.number = p.number JOIN levels j ON j.number = p.number - 1
    )
    SELECT *, CASE WHEN value > 0.01 THEN 'up' WHEN value < -0.01 THEN 'down' ELSE 'stable' END AS label FROM (
        SELECT d.company, d.session, d.text, (a.r + b.r) / 2 AS value, b.r AS forward_return
        FROM documents d JOIN abnormal a ON a.company = d.company AND a.session = d.session
        JOIN abnormal b ON b.company = a.company AND b.number = a.number + 1
    )"""


def hand_over_market(study, folder):
    folder.mkdir()
    companies, sessions = study.table("companies"), study.table("sessions")
    words = companies.name.str.lower().str.split(expand=True)
    listings = companies[["company", "symbol"]].assign(
        first_day=companies.first_day.fillna(sessions.session.min()),
        last_day=companies.last_day.fillna(sessions.session.max()),
        word1=words[0],
        word2=words[1],
        word3=words[2],
        ticker=companies.symbol.str.partition(".")[0],
    )
    cutoff = (sessions.closes_at - pd.Timedelta(minutes=15)).dt.tz_localize(None)
    # For each day, its own session's cut-off, and the session that takes the news after that.
    days = pd.DataFrame({"day": pd.date_range(sessions.session.min(), sessions.session.max()).date})
    days = days.merge(pd.DataFrame({"day": sessions.session, "cutoff": cutoff}), how="left")
    days["next"] = days.day.where(days.cutoff.notna()).shift(-1).bfill()
    tables = {"listings": listings, "days": days, "levels": study.table("index")}
    for name, table in (tables | {name: study.table(name) for name in ("membership", "prices")}).items():
        table.to_parquet(folder / f"{name}.parquet")


def with_duckdb(pattern, market, out):
    import duckdb

    wanted = pd.read_parquet(f"{market}/listings.parquet").symbol.tolist()
    ingest.duck(wanted, pattern, f"{out}-stories", prefilter=True)
    db = duckdb.connect(config={"threads": CORES, "preserve_insertion_order": False})
    db.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
    for path in Path(market).iterdir():
        db.execute(f"CREATE TABLE {path.stem} AS FROM '{path}'")
    head, body, imbalance = (text.replace("'", "''") for text in PATTERNS.values())
    db.execute(
        rf"""
        CREATE TYPE dropped AS ENUM {tuple(DROPPED)};
        CREATE MACRO words(text) AS regexp_split_to_array(text, '[^\pL\d]+');
        CREATE MACRO mentions_in(text, word1, ticker) AS len(list_filter(words(text), lambda w: lower(w) = word1 OR w = ticker));
        CREATE TABLE items AS
        WITH timed AS (
            SELECT *, altId AS story, versionCreated::TIMESTAMP AS issued, {KIND} AS kind,
                greatest(issued, timestamps[1].timestamp::TIMESTAMP) AS known,
                (known::TIMESTAMPTZ AT TIME ZONE 'America/New_York')::DATE AS day,
                [code[3:] FOR code IN subjects IF code[:2] = 'R:'] AS rics
            FROM '{out}-stories/*.parquet'
        )
        SELECT story, issued, known, kind, day, rics, language, headline, body, version_id,
            CASE WHEN known < cutoff THEN day ELSE next END AS session,
            list_unique([split_part(ric, '.', 1) FOR ric IN rics IF ric[1] != '.']) AS tagged
        FROM timed JOIN days USING (day);
        CREATE VIEW mentions AS SELECT * FROM (SELECT *, unnest(rics) AS symbol FROM items) JOIN listings USING (symbol)
            WHERE day BETWEEN first_day AND last_day;
        CREATE VIEW standing AS {STANDING};
        CREATE VIEW latest AS {LATEST};
        CREATE VIEW judged AS SELECT *, CASE WHEN mentions_in(headline, word1, ticker) > 0 THEN true
            ELSE 100 * mentions_in(body, word1, ticker) > 2 * len(regexp_extract_all(body, '\S*[\pL\d]\S*')) END AS is_about
            FROM latest;
        CREATE VIEW relevant AS {RELEVANT};
        CREATE TABLE tokens AS
        WITH readable AS (
            SELECT *, regexp_replace(headline, '{head}', ' ', 'g') || chr(10)
                || regexp_replace(regexp_replace(body, '{body}', ' ', 'g'), '{imbalance}', '', 'g') AS text
            FROM relevant WHERE headline NOT LIKE 'NYSE ORDER IMBALANCE%'
        )
        SELECT company, session, word1, word2, word3,
            list_filter(regexp_split_to_array(lower(string_agg(text, chr(10) ORDER BY issued, known, kind)), '\PL+'),
                        lambda w: len(w) > 1 AND try_cast(w AS dropped) IS NULL) AS w
        FROM readable GROUP BY ALL;
        CREATE VIEW documents AS
        WITH runs AS (
            SELECT *, [hash(t[1]) * 1::UBIGINT FOR t IN list_zip(w)] AS h FROM tokens
        ), grams AS (
            SELECT *, [hash(t) FOR t IN list_zip(h[1:-5], h[2:-4], h[3:-3], h[4:-2], h[5:-1])] AS g FROM runs
        ), repeats AS (
            SELECT company, session, flatten(list(list_transform(later, lambda i: range(i, i + 5)).flatten())) AS places FROM (
                SELECT company, session, list_sort(list(place))[2:] AS later FROM (
                    SELECT company, session, unnest(g) AS gram, generate_subscripts(g, 1) AS place FROM grams
                    WHERE list_unique(g) < len(g)
                ) GROUP BY company, session, gram HAVING count(*) > 1
            ) GROUP BY ALL
        )
        SELECT company, session, array_to_string([t[1] FOR t IN list_filter(
            list_zip(w, list_prepend('', w), true), lambda t, i: NOT (
                t[1] = word1 OR t[1] = word2 AND t[2] = word1 OR t[1] = word3 AND t[2] = word2
                OR coalesce(list_contains(places, i), false)))], ' ') AS text
        FROM tokens LEFT JOIN repeats USING (company, session);
        COPY ({LABELLED}) TO '{out}' (FORMAT parquet, PER_THREAD_OUTPUT)
        """
    )


def cleaned(words, word1, word2, word3):
    """Spark has no function for a sliding window over an array."""
    seen, dropped = set(), set()
    for start, run in enumerate(zip(*(words[step:] for step in range(5)), strict=False)):
        if run in seen:
            dropped.update(range(start, start + 5))
        seen.add(run)
    names = {(word1, word2), (word2, word3)}
    pairs = enumerate(zip(["", *words], words, strict=False))
    return " ".join(pair[1] for place, pair in pairs if not (place in dropped or pair[1] == word1 or pair in names))


def with_pyspark(pattern, market, out):
    from pyspark.ml.feature import StopWordsRemover
    from pyspark.sql import functions as F

    from newsalpha.engine import spark_start

    session = spark_start.start({"spark.master": f"local[{CORES}]", "spark.driver.memory": "6g"}, f"{out}.log")
    session.conf.set("spark.sql.session.timeZone", "UTC")
    ingest.spark_json(session, pd.read_parquet(f"{market}/listings.parquet").symbol.tolist(), pattern, f"{out}-stories")
    for path in (*Path(market).iterdir(), Path(f"{out}-stories")):
        session.read.parquet(str(path)).createTempView(path.stem.rpartition("-")[2])

    def mentions_in(text):
        return rf"size(filter(split({text}, r'[^\pL\d]+'), w -> lower(w) = word1 OR w = ticker))"

    views = {
        "timed": f"""
            SELECT *, altId AS story, timestamp(versionCreated) AS issued, {KIND} AS kind,
                greatest(issued, timestamp(timestamps[0].timestamp)) AS known,
                date(from_utc_timestamp(known, 'America/New_York')) AS day,
                transform(filter(subjects, code -> startswith(code, 'R:')), code -> substr(code, 3)) AS rics
            FROM stories""",
        "items": """
            SELECT story, issued, known, kind, day, rics, language, headline, body,
                CASE WHEN known < cutoff THEN day ELSE next END AS session,
                size(array_distinct(transform(filter(rics, r -> NOT startswith(r, '.')), r -> split_part(r, '.', 1)))) AS tagged
            FROM timed JOIN days USING (day)""",
        "mentions": """
            SELECT * FROM (SELECT *, explode(rics) AS symbol FROM items) JOIN listings USING (symbol)
            WHERE day BETWEEN first_day AND last_day""",
        "standing": STANDING,
        "latest": LATEST,
        "judged": rf"""
            SELECT *, {mentions_in("headline")} > 0
                OR 100 * {mentions_in("body")} > 2 * regexp_count(body, r'\S*[\pL\d]\S*') AS is_about FROM latest""",
        "relevant": RELEVANT,
    }
    for name, query in views.items():
        session.sql(query).createTempView(name)
    body = F.regexp_replace(F.regexp_replace("body", PATTERNS["body"], " "), PATTERNS["imbalance"], "")
    readable = (
        session.table("relevant")
        .where("headline NOT LIKE 'NYSE ORDER IMBALANCE%'")
        .withColumn("text", F.concat_ws("\n", F.regexp_replace("headline", PATTERNS["head"], " "), body))
    )
    joined = F.array_join(F.array_sort(F.collect_list(F.struct("issued", "known", "kind", "text")))["text"], "\n")
    tokens = readable.groupBy("company", "session", "word1", "word2", "word3").agg(
        F.regexp_extract_all(F.lower(joined), F.lit(r"\pL{2,}"), 0).alias("all")
    )
    tokens = StopWordsRemover(inputCol="all", outputCol="words", stopWords=DROPPED, caseSensitive=True).transform(
        tokens
    )

    @F.pandas_udf("string")
    def clean(words: pd.Series, word1: pd.Series, word2: pd.Series, word3: pd.Series) -> pd.Series:
        return pd.Series(map(cleaned, map(list, words), word1, word2, word3))

    tokens.withColumn("text", clean("words", "word1", "word2", "word3")).createTempView("documents")
    session.sql(LABELLED).write.parquet(out)


IN_THIS_MODULE = {"DuckDB": with_duckdb, "PySpark": with_pyspark}
PEERS = ("Polars", *IN_THIS_MODULE)


def command_of(peer, *paths):
    """Polars has a module of its own, so that its process does not import pandas and Arrow."""
    if peer == "Polars":
        return "-m", "tests.benchmarks.pipeline_polars", *paths, json.dumps(PATTERNS), json.dumps(DROPPED)
    return "-m", "tests.benchmarks.pipeline", "--peer", peer, *paths


def race(folder, peers, scratch):
    """Run each engine once, check that all agree, and return what each cost."""
    from newsalpha import Study  # a peer's process must not pay for these
    from tests.benchmarks.prices import cost_of

    command = ("newsalpha", "run", folder / "study.yaml", "--out", scratch / "out", "--until", "labels")
    costs = {"newsalpha": cost_of("-m", *command)}
    # The peers drop a repeated run whatever figures stand around it, so ours are built again that way, untimed.
    study = Study.load(folder / "study.yaml", scratch / "out", {"text.dedup_by_figures": False}).run("labels")
    ours = study.table("labels").merge(study.table("documents", ["document_id", "text"]))
    hand_over_market(study, scratch / "market")
    for peer in peers:
        costs[peer] = cost_of(*command_of(peer, f"{folder}/archive/*.gz", scratch / "market", scratch / peer))
        theirs = pd.read_parquet(scratch / peer)
        both = (rows[COLUMNS].sort_values(COLUMNS[:2], ignore_index=True) for rows in (ours, theirs))
        pd.testing.assert_frame_equal(*both, check_dtype=False, atol=1e-12)
    shutil.rmtree(scratch)
    return costs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=7_000_000)
    parser.add_argument("--folder", type=Path, help="of `newsalpha synth`; it is written if it is missing, and kept")
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--peer", nargs=4, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.peer:
        IN_THIS_MODULE[options.peer[0]](*options.peer[1:])
        return
    from newsalpha.tools.synth.write import write_synthetic  # a peer's process must not pay for it

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        folder = (options.folder or scratch / "study").resolve()
        if not (folder / "study.yaml").exists():
            write_synthetic(folder, options.items, signal=0.5, seed=11)
        ingest.inflate_only(f"{folder}/archive/*.gz")  # so that no engine is the first to read the files
        rounds = [race(folder, options.peers, scratch / "round") for _ in range(options.rounds)]
    costs = {engine: min((one[engine] for one in rounds), key=lambda cost: cost.seconds) for engine in rounds[0]}
    print(f"The same labelled documents from each engine, on {CORES} cores, best of {len(rounds)}")
    for engine, cost in costs.items():
        cpu = "" if engine == "PySpark" else f"{cost.cpu_seconds:7.1f} CPU s"  # the JVM's time is not counted
        print(f"{engine:<10} {cost.seconds:7.1f} s {cost.seconds / costs['newsalpha'].seconds:6.2f}x {cpu}")


if __name__ == "__main__":
    main()
