import numpy as np
import pyarrow as pa

from newsalpha.models.language.masking import CompanyNames
from newsalpha.storage.schemas import padded


def listing(company, name, aliases=(), first_day=None, last_day=None):
    days = {"first_day": first_day, "last_day": last_day}
    return {"company": company, "symbol": company, "spellings": [company], "name": name, "aliases": aliases, **days}


NAMES = CompanyNames(
    padded(
        pa.Table.from_pylist(
            [
                listing("PG", "Procter & Gamble Co", ["P&G"]),
                listing("FB", "Facebook Inc", last_day=np.datetime64("2021-10-27").item()),
                listing("FB", "Meta Platforms Inc", first_day=np.datetime64("2021-10-28").item()),
                listing("NESN", "Nestlé SA"),
            ]
        ),
        "companies",
    )
)


def listings(companies, days="2020-01-02"):
    return NAMES.listings(np.array(companies), np.broadcast_to(np.array(days, "datetime64[D]"), len(companies)))


def test_only_the_documents_own_company_is_masked():
    cases = [
        (
            "PG",
            "Procter & Gamble (PG) sues Facebook and P&G",
            "the company (the company) sues Facebook and the company",
        ),
        ("NESN", "Nestlé’s café sales rose, said NESTLÉ", "the company's café sales rose, said the company"),
        ("FB", "", ""),
        ("FB", "Facebook\n\nFacebook fell; $fb too", "the company\n\nthe company fell; $the company too"),
        ("GONE", "Facebook fell", "Facebook fell"),
    ]
    companies, texts, expected = zip(*cases, strict=True)
    assert [story.text for story in NAMES.masked(list(texts), listings(companies))] == list(expected)


def test_a_company_has_the_name_of_that_day():
    stories = NAMES.named(["a", "b"], listings(["FB", "FB"], ["2021-10-27", "2021-10-28"]))
    assert [story.company for story in stories] == ["Facebook Inc", "Meta Platforms Inc"]
