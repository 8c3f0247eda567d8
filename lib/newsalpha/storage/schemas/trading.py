"""The tables of the backtests."""

from newsalpha.storage.schemas.columns import COUNT, DATE, FLAG, INSTANT, INTEGER, REAL, TEXT, reals, schema

TABLES = {
    "positions": schema(session=DATE, company=TEXT, weight=REAL, beta=REAL),
    "trades": schema(company=TEXT, side=TEXT, entered_on=DATE, left_on=DATE, gross_return=REAL, exit=TEXT),
    "returns": schema(
        session=DATE,
        gross=REAL,
        net=REAL,
        market=REAL,
        risk_free=REAL,
        beta=REAL,
        traded=REAL,
        trading_cost=REAL,
        borrow_cost=REAL,
        positions=INTEGER,
    ),
    # What each row of `positions` earned over cash, after its costs, as a share of capital.
    "profits": schema(session=DATE, company=TEXT, entered_on=DATE, signalled_on=DATE, strength=REAL, profit=REAL),
    "portfolios": schema(portfolio=TEXT, session=DATE, gross=REAL, net=REAL, beta=REAL),
    "sweep": schema(
        share=REAL,
        min_confidence=REAL,
        max_positions=COUNT,
        hold=COUNT,
        side=TEXT,
        cost_bps=REAL,
        trades=COUNT,
        **reals("turnover total_return annual_return volatility sharpe max_drawdown alpha_bps alpha_t beta mean_size"),
    ),
    # The study's rule at each size of capital. `annual_profit` is the net alpha of a year, in money.
    "capacity": schema(**reals("capital invested turnover cost_bps alpha_bps alpha_t sharpe annual_profit")),
    "fills": schema(
        signal_id=TEXT,
        company=TEXT,
        symbol=TEXT,
        side=TEXT,
        delay_seconds=REAL,
        source=TEXT,
        bar_seconds=REAL,
        preferred=FLAG,
        status=TEXT,
        **dict.fromkeys(("known_at", "ordered_at", "entered_at", "left_at"), INSTANT),
        **reals("entry_price exit_price hedge_ratio hedge_return plain market hedged cost hedge_cost"),
    ),
}
