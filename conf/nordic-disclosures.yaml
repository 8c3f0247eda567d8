# Nasdaq Nordic disclosures, labelled around the event. Few are from companies with a price history here, too few to
# train on: run it with `--until labels`. See docs/public-data.md for the data's origin.
# yaml-language-server: $schema=../lib/newsalpha/settings/study.schema.json
name: Nordic disclosures
exchange: XSTO
news:
  # By the issuer's name, since many of this file's tickers are wrong.
  - path: ../../shared/data/nordic-disclosures/disclosures_*.csv
    columns: {time: published_date, issuer: company, headline: title, body: content, topic: event}
companies: {path: ../../shared/data/omxs30-daily/tickers.csv}
prices: {path: ../../shared/data/omxs30-daily/prices/*.ST.csv, dividends: true}
index: {path: ../../shared/data/omxs30-daily/prices/OMX.csv, dividends: false}
documents: {unit: story, overrides: nordic-overrides.csv}
labels: {baseline: jensen, window: event, threshold: 0.005}
