"""The tables that models write."""

from newsalpha.storage.schemas.columns import DATE, FLAG, INTEGER, REAL, TEXT, schema

TABLES = {
    "predictions": schema(
        model=TEXT,
        fold=INTEGER,
        part=TEXT,
        headline=FLAG,  # whether this is the selected model
        document_id=TEXT,
        company=TEXT,
        session=DATE,
        p_down=REAL,
        p_stable=REAL,
        p_up=REAL,
        score=REAL,
        predicted=TEXT,
        label=TEXT,
        forward_return=REAL,
        twin_score=REAL,  # of a test row, with the company masked, or named if the model masks it
    ),
}
