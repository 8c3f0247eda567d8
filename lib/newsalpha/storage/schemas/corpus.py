"""The tables that lead from news files to the hand-off."""

import pyarrow as pa

from newsalpha.storage.schemas.columns import (
    COUNT,
    DATE,
    FLAG,
    INSTANT,
    INTEGER,
    MEASURES,
    REAL,
    TEXT,
    TEXTS,
    reals,
    schema,
)

LABEL_COLUMNS = {
    "value": REAL,
    "forward_return": REAL,
    "label": TEXT,
    "label_end": DATE,
    **{f"value_{measure}": REAL for measure in MEASURES},
}
ANNOTATION_COLUMNS = {"sentences": TEXTS, "entities": TEXTS, "embedding": pa.list_(pa.float32())}

TABLES = {
    "stories": schema(
        story_id=TEXT,
        version_id=TEXT,
        kind=TEXT,
        take=INTEGER,
        issued_at=INSTANT,
        known_at=INSTANT,
        language=TEXT,
        symbols=TEXTS,
        issuer=TEXT,
        topics=TEXTS,
        headline=TEXT,
        body=TEXT,
        source=TEXT,
        position=COUNT,
        other_columns=TEXTS,  # of a table of news, each as `title=value`
    ),
    "rejects": schema(source=TEXT, position=COUNT, place=TEXT, cause=TEXT, text=TEXT),
    "files": schema(
        source=TEXT,
        pattern=TEXT,
        digest=TEXT,
        size=COUNT,
        modified_ns=COUNT,
        read=COUNT,
        stored=COUNT,
        skipped=COUNT,
        filtered=COUNT,
        broken=COUNT,
        first_fault=TEXT,
    ),
    "mentions": schema(
        source=TEXT,
        position=COUNT,
        story_id=TEXT,
        version_id=TEXT,
        known_at=INSTANT,
        session=DATE,
        company=TEXT,
        issuer=TEXT,
        name_density=REAL,
        reason=TEXT,
        decides_item=FLAG,
        document_id=TEXT,
    ),
    "issuers": schema(issuer=TEXT, items=COUNT, status=TEXT, company=TEXT, candidate=TEXT, similarity=REAL),
    "story_words": schema(story_id=TEXT, company=TEXT, session=DATE, known_at=INSTANT, words=pa.list_(INTEGER)),
    "novelty": schema(story_id=TEXT, company=TEXT, session=DATE, known_at=INSTANT, novelty=REAL, staleness=REAL),
    "annotations": schema(document_id=TEXT, session=DATE, tokens=TEXT, **ANNOTATION_COLUMNS),
    "documents": schema(
        document_id=TEXT,
        company=TEXT,
        session=DATE,
        known_at=INSTANT,
        text=TEXT,
        readable=TEXT,
        headlines=TEXTS,
        versions=TEXTS,
    ),
    # The topics of all of a document's stories, and then the topics and the other columns of its last one.
    "topics": schema(document_id=TEXT, session=DATE, topics=TEXTS, last_topics=TEXTS, other_columns=TEXTS),
    "labels": schema(document_id=TEXT, company=TEXT, session=DATE, **LABEL_COLUMNS),
    # What the default model learns from, beside the label.
    "outcomes": schema(document_id=TEXT, session=DATE, same_day_return=REAL, horizon_return=REAL),
    "covariates": schema(
        document_id=TEXT,
        session=DATE,
        **reals("last_return week_return month_return year_return volatility"),
        source=TEXT,
        in_hours=FLAG,
        hours_to_entry=REAL,
        stories=INTEGER,
        **reals("novelty surprise change"),
    ),
    "features": schema(
        document_id=TEXT,
        company=TEXT,
        session=DATE,
        known_at=INSTANT,
        tokens=TEXT,
        readable=TEXT,
        **ANNOTATION_COLUMNS,
        **LABEL_COLUMNS,
    ),
}
