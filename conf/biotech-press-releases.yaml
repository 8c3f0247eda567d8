# Press releases of small US biotech companies; prices cover 2024. See docs/public-data.md for the data's origin.
# yaml-language-server: $schema=../lib/newsalpha/settings/study.schema.json
name: Biotech press releases, 2024
exchange: XNYS
news:
  - path: ../../shared/data/biotech-press-releases/news.csv
    columns: {time: published_at, symbol: ticker, headline: title, body: summary, topic: event}
companies: {path: ../../shared/data/biotech-press-releases/companies.csv}
prices: {path: ../../shared/data/biotech-press-releases/prices_2024.csv, dividends: false}
index: {path: ../../shared/data/us-index-daily/GSPC.csv, dividends: false}
rates: {path: ../../shared/data/factors-and-rates/DTB3.csv}
documents: {relevance: tags}  # each release is the company's own
labels: {threshold: 0.02}
split: {test_from: 2024-07-01}
backtest: {max_positions: 10, cost_bps: 25}
