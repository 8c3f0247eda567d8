# The protocol of Ahnve, Fantenberg and Svensson (2020), Copenhagen Business School, with its shortcuts: character n-grams
# of each story, labelled around the event, and traded within the day. `newsalpha audit` prices the shortcuts.
#
# The thesis used Swedish disclosures and ticks, which are not public, so the inputs here are StockNet's, with three days
# of one stock's bars. For the disclosures, see nordic-disclosures.yaml, and set `text.language` and `intraday.hedge`.
# yaml-language-server: $schema=../lib/newsalpha/settings/study.schema.json
name: Ahnve, Fantenberg and Svensson's protocol, on StockNet
exchange: XNYS
news:
  - path: ../../shared/data/stocknet/tweets/*.jsonl.gz
    columns: {time: created_at, symbol: ticker, body: text, language: lang}
companies: {path: ../../shared/data/stocknet/companies.csv, same_as: {BKNG: PCLN}}
prices: {path: ../../shared/data/stocknet/prices/*.csv}
index: {path: ../../shared/data/us-index-daily/SPY.csv, dividends: true}
rates: {path: ../../shared/data/factors-and-rates/DTB3.csv}
ticks: {path: ../../shared/data/intraday-lean/minute/goog/*.zip}

documents: {unit: first, relevance: tags}
text: {dedup_by_figures: false}
labels: {baseline: jensen, window: event, threshold: 0.005}
split: {test_from: 2015-08-01, validation_share: 0.2}
models:
  - {name: logistic, features: characters, ngrams: [4, 9], min_df: 1, max_df: 0.8, max_features: 200000, C: 1, calibrate: false, class_weight: null}
backtest: {min_confidence: 0.44, costs: flat}
intraday: {delays: [0.1, 1, 5, 10, 60], hold_minutes: 60}
shortcuts: [random_split, survivors_only, nearest_tick, no_costs]
