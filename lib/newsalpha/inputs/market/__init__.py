"""Companies, membership, prices, index levels and rates.

- The stage: `load` reads all the files, `stage` writes the tables, and `facts` and `notes` say what was found.
- Companies: `companies` makes their table, and `identifiers` looks them up, by way of `symbols` and `legal_names`.
  `exchanges` tells where a listing trades.
- Membership: `member_lists` reads the files, and `membership` makes and queries the table.
- Prices: a module of `layouts/` turns a file into `quotes`, and `prices/` turns those into tables, in `batches`.
- Cash and factors: `rates`.
- For later stages: `entry` opens the prices as a `panel`, on which `history` measures past returns and volatility.
  A task reads just its own years of them through `yearly`.
  `doubtful` names the returns that a verdict must not rest on.
"""
