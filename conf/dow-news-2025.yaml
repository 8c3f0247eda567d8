# Headlines and summaries about 15 Dow stocks, January to July 2025. See docs/public-data.md for the data's origin.
# yaml-language-server: $schema=../lib/newsalpha/settings/study.schema.json
name: Dow news, 2025
exchange: XNYS
news:
  - path: ../../shared/data/dow-news-2025/news.jsonl.gz
    columns: {time: published_at, symbol: ticker, headline: title, body: description}
companies: {path: ../../shared/data/dow-news-2025/companies.csv}
membership: {path: ../../shared/data/sp500-membership/sp500_ticker_start_end.csv}
prices: {path: ../../shared/data/dow-news-2025/prices.csv, dividends: false}
actions: {path: ../../shared/data/dow-news-2025/corporate_actions}
index: {path: ../../shared/data/us-index-daily/SPY.csv, dividends: true}
rates: {path: ../../shared/data/factors-and-rates/DTB3.csv}
split: {test_from: 2025-05-01}
backtest: {max_positions: 5}
