# Nasdaq.com articles about Alcoa and Apple. See docs/public-data.md for the data's origin.
# yaml-language-server: $schema=../lib/newsalpha/settings/study.schema.json
name: FNSPID sample
exchange: XNYS
news:
  # These times claim to be UTC, but New York's offset was applied the wrong way round.
  - path: ../../shared/data/fnspid-sample/news_AA_summaries.csv
    columns: {body: New_text}
    timezone: America/New_York
    false_zone: reversed
  - path: ../../shared/data/fnspid-sample/news_AAPL.csv
    where: {Mark: 1}  # the rows that have a text
companies: {path: fnspid-companies.csv}
prices: {path: ../../shared/data/fnspid-sample/prices_*.csv}
index: {path: ../../shared/data/us-index-daily/SPY.csv, dividends: true}
factors: {path: ../../shared/data/factors-and-rates/F-F_*.csv}
novelty: {min_novelty: 0.2}
labels: {baseline: ff3}
split: {test_from: 2022-01-01}
backtest: {max_positions: 2}
