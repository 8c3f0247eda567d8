# Reuters.com headlines on 1,560 US-listed stocks, 2007 to 2012. See docs/public-data.md for the data's origin.
# yaml-language-server: $schema=../lib/newsalpha/settings/study.schema.json
name: Reuters headlines, 2007 to 2012
exchange: XNYS
news:
  - path: ../../shared/data/reuters-headlines/news.parquet
    timezone: America/New_York
    columns: {time: published}
companies: {path: ../../shared/data/reuters-headlines/companies.csv}
prices: {path: ../../shared/data/reuters-headlines/prices.parquet, dividends: true}
index: {path: ../../shared/data/us-index-daily/SPY.csv, dividends: true}
documents: {relevance: tags}  # a headline opens with its company's name
split: {test_from: 2010-01-01}
