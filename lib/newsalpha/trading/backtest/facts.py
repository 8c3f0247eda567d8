"""What the backtest stage records in its manifest."""

import msgspec


class BacktestFigures(msgspec.Struct, frozen=True, kw_only=True):
    """The counts and rates that the summary shows. Those with a default are missing from early manifests."""

    signals: int
    signals_without_price: int
    signals_not_tradeable: int = 0
    positions_carried_without_price: int
    positions_with_assumed_beta: int
    positions_with_assumed_value: int = 0
    illiquid_share: float = 0.0  # of the positions
    mean_hedge: float = 0.0  # as a share of capital
    # The mean rates that were paid. A whole number stays one, so that it is shown as it was stored.
    cost_bps: int | float
    borrow_bps: int | float
    least_cost_bps: float = 0.0
    impact_bps: float = 0.0  # the part of `cost_bps` that the trades' size adds
    share_without_spread: float = 0.0  # of the amount traded; it paid only the least cost
    has_spreads: bool = False  # whether the cost followed the stock
    price_levels_are_assumed: bool = False  # `min_price` read closes that may be adjusted for splits
    signals_not_borrowable: int = 0
    borrow_rows_without_company: int = 0
    rebalance: dict[str, float] = msgspec.field(default_factory=dict)  # each rate that was chosen, by its first day
    # Both are unset where no doubtful move bears on the positions or on their betas.
    doubtful_positions: int | msgspec.UnsetType = msgspec.UNSET  # those that meet such a move
    doubtful_loss_may_be_real: bool | msgspec.UnsetType = msgspec.UNSET


class BacktestFacts(BacktestFigures, frozen=True, kw_only=True):
    """The figures, and the ledger of every backtest that this output folder has shown.

    A backtest's key is a digest of its settings.
    """

    sharpe_by_key: dict[str, float | None] = msgspec.field(default_factory=dict, name="ledger")  # net of costs
    trial_keys: list[str] = msgspec.field(default_factory=list, name="counted")  # those that count as trials
    own_key: str | None = msgspec.field(default=None, name="own")  # of the study's own rule, when it last ran

    def trial_sharpes(self) -> list[float | None]:
        """List the net Sharpe ratio of each trial, or None for one that has none."""
        return [self.sharpe_by_key[key] for key in self.trial_keys]
