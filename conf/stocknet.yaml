# Tweets about large US-listed stocks, 2014 to March 2016. See docs/public-data.md for the data's origin.
# yaml-language-server: $schema=../lib/newsalpha/settings/study.schema.json
name: StockNet tweets, 2014 to 2016
exchange: XNYS
news:
  - path: ../../shared/data/stocknet/tweets/*.jsonl.gz
    columns: {time: created_at, symbol: ticker, body: text, language: lang}
companies:
  path: ../../shared/data/stocknet/companies.csv
  same_as: {BKNG: PCLN}  # the member list has Priceline under its later ticker
membership: {path: ../../shared/data/sp500-membership/sp500_ticker_start_end.csv}
# Both hold dividends, so they match.
prices: {path: ../../shared/data/stocknet/prices/*.csv}
index: {path: ../../shared/data/us-index-daily/SPY.csv, dividends: true}
rates: {path: ../../shared/data/factors-and-rates/DTB3.csv}
split: {test_from: 2015-08-01}
