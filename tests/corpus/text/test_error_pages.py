import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from newsalpha.corpus.text.error_pages import is_error_page
from tests.helpers import DATA, needs_data

ERRORS = [
    "403 Forbidden",
    "403 Forbidden nginx/1.18.0",
    "<html>\n<head><title>502 Bad Gateway</title></head>",
    "HTTP Error 429: Too Many Requests",
    "404 Client Error: Not Found for url: /news/1",
    "HTTP/1.1 503 Service Unavailable",
    "Error 404",
    "Page not found",
    "Access Denied You don't have permission to access this page on this server.",
    "Just a moment...",
    "Too Many Requests. Rate limited. Try after a while.",
    "Please enable JS and disable any ad blocker",
]
NEWS = [
    "Access denied to Acme's rivals, court rules",
    "Forbidden City store closes, Acme says",
    "Acme's site shows 403 Forbidden for hours",
    "500 jobs go at Acme",
    "Unauthorized trades cost Acme $2 billion",
    "Not found guilty: Acme's chief walks free",
    "403 Forbidden: how Acme lost its customers. " + "The story goes on. " * 200,
    "",
    None,
]


@pytest.mark.parametrize("text", ERRORS + NEWS, ids=lambda text: str(text)[:30])
def test_an_error_page_is_told_from_news_with_the_same_words(text):
    assert is_error_page(pa.array([text], pa.string())).tolist() == [text in ERRORS]


@needs_data
def test_no_real_headline_is_taken_for_an_error():
    headlines = pq.read_table(DATA / "reuters-headlines/news.parquet")["headline"]
    assert headlines.filter(is_error_page(headlines)).to_pylist() == []
