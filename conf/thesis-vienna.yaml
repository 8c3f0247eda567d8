# The protocol of Salbrechter (2020), TU Wien, with its shortcuts: neural networks on each company's news of a day, and a
# daily portfolio. `newsalpha audit` prices the shortcuts.
#
# The thesis used the Reuters archive, which is not public, so the inputs here are StockNet's. For the archive, use
# `news: {path: "archive/*.gz", format: mrn}` with your market files, and `split.test_from: 2018-01-01`.
# yaml-language-server: $schema=../lib/newsalpha/settings/study.schema.json
name: Salbrechter's protocol, on StockNet
exchange: XNYS
news:
  - path: ../../shared/data/stocknet/tweets/*.jsonl.gz
    columns: {time: created_at, symbol: ticker, body: text, language: lang}
companies: {path: ../../shared/data/stocknet/companies.csv, same_as: {BKNG: PCLN}}
membership: {path: ../../shared/data/sp500-membership/sp500_ticker_start_end.csv}
prices: {path: ../../shared/data/stocknet/prices/*.csv}
index: {path: ../../shared/data/us-index-daily/SPY.csv, dividends: true}
rates: {path: two-percent.csv}  # a rate holds until the next row, so one row is a constant

text: {dedup_by_figures: false}
labels: {baseline: market, threshold: 0.01}
split: {test_from: 2015-08-01, validation_share: 0.1}
# Uncalibrated and trained to the last epoch, as there. A calibrated model hardly ever reaches 0.70.
models:
  - {name: nn_e_1, calibrate: false, patience: null}
  - {name: nn_e_2, calibrate: false, patience: null}
  - {name: nn_e_3, calibrate: false, patience: null}
backtest: {min_confidence: 0.70, max_positions: 20, hold: 1, fully_invested: true, costs: flat}
shortcuts: [ignore_clock, last_version, upsample_first, select_on_test, survivors_only, no_costs]
